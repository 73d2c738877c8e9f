# yaml-language-server: $schema=../../schema/fleet.schema.json
# Two modules in three accounts and two regions: twelve deployments, thirty resources.
name: org-12

backend:
  s3: { bucket: org-12-state, region: us-east-1 }

targets:
  dev:
    labels: { account: "111111111111", stage: canary }
    regions: &regions [us-east-1, eu-west-1]
  staging:
    labels: { account: "222222222222", stage: main }
    regions: *regions
  prod:
    labels: { account: "333333333333", stage: main }
    regions: *regions

providers:
  aws:
    region: ${{ region }}
    assume_role:
      role_arn: arn:aws:iam::${{ target.account }}:role/Deploy

inputs:
  prefix: bench

modules:
  topic:
    root: ./terraform/topic
  logs:
    root: ./terraform/logs
    inputs:
      retention_days: 30
      topic_arn: ${{ outputs.topic.topic_arn }}
