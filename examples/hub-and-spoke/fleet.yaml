# yaml-language-server: $schema=../../schema/fleet.schema.json
# Each spoke makes a topic in its own account and registers it in the hub's, through an aliased
# provider. A directory in the hub then lists the topics of all the spokes.
targets:
  hub:
    labels: { account: "111111111111", role: hub }
    regions: [us-east-1]
  shop:
    labels: { account: "222222222222", role: spoke }
    regions: [us-east-1, eu-west-1]
  billing:
    labels: { account: "333333333333", role: spoke }
    regions: [eu-west-1]

providers:
  aws:
    region: ${{ region }}
    assume_role:
      role_arn: arn:aws:iam::${{ target.account }}:role/Deploy
  aws.hub:
    region: us-east-1
    assume_role:
      role_arn: arn:aws:iam::${{ targets.hub.account }}:role/Deploy

modules:
  spoke:
    source: ./spoke
    only: [role=spoke]
    inputs:
      name: ${{ target.name }}-${{ region }}
  directory:
    root: ./directory
    per: target
    only: [role=hub]
    needs:
      spokes: { module: spoke, all: true }
    inputs:
      topic_arns: ${{ outputs.spokes.topic_arn }}
