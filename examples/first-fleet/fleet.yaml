# yaml-language-server: $schema=../../schema/fleet.schema.json
# Needs no provider and no cloud account: terraform_data is built into both engines.
targets:
  dev:
  prod:

rollout: [dev, prod]

modules:
  network:
    root: ./network
    inputs:
      name: ${{ target.name }}
  app:
    root: ./app
    inputs:
      network: ${{ outputs.network.network }}
    overrides:
      - only: [prod]
        inputs: { replicas: 3 }
