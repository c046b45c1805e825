# The policy that ./dev demo loads. Rules run in order; the first rejection ends the chain.
policy:
  log: decisions.jsonl
  rules:
    - use: require_account
    - use: require_gpu
      when: {partition: gpu}
    - use: restrict_interactive
      file: interactive_partitions
    - use: tpu
      sizes: {pod: v4-16}
    - use: gpu_features
      when: {partition: gpu}
    - use: add_partitions
      when: {partition: express}
      partitions: [normal]
    - use: default_output
      pattern: "%x-%j.out"
    - use: deny
      name: long_jobs
      when: {time: {over: 2d}}
      mode: shadow           # only logs what it would do
health:
  file: nhc.conf
service:
  state: ledger
billing:
  currency: EUR
  price: 0.90                # for one billing unit, here a CPU, and one hour
  prices:
    - {partition: gpu, price: 4.50}
  interval: 1s
metrics:
  interval: 2s
usage: {}
fleet: {}
portal:
  url: http://127.0.0.1:16840/
