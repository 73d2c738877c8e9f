# yaml-language-server: $schema=../../schema/fleet.schema.json
# Every plan must pass a policy of Open Policy Agent. `shop` does, and `lab` does not.
hooks:
  plan:
    after:
      - command: opa eval --fail-defined --format raw --data policy --input "$TFLEET_PLAN_JSON" 'data.buckets.deny[_]'

modules:
  shop:
    root: ./bucket
    inputs: { name: shop-orders }
  lab:
    root: ./bucket
    inputs: { name: lab-notes, public: true }
