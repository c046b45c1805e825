# The same on every host. It holds no secret.
policy:
  log: /var/log/slurm/steward-decisions.jsonl
  rules:
    - use: add_partitions            # an express job may also start wherever there is room
      when: {partition: express}
      partitions: [normal]
    - use: default_output            # NAME-JOB.out
    - use: budget                    # only for accounts that have a grant
      quiet: true

health:
  file: nhc.conf

node:
  scratch: [/scratch/%j]
  pbs_environment: true

service:
  listen: 0.0.0.0:6840
  address: ctl:6840

billing:
  currency: DKK
  price: 0.10

metrics:
  interval: 30s
