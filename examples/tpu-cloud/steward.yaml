# A cloud TPU cluster: --nodes counts TPUs, and nothing that costs money is started by accident.
# Try it with: steward test cases.yaml
policy:
  rules:
    - use: require_account
    - use: route                     # an alias that stays when the hardware changes
      name: newest-tpu
      when: {partition: tpu}
      to: v4-8
      override: true
    - use: limit
      name: say-how-long
      when: {partition: "v4-*", kind: batch}
      require: [time]
    - use: default
      name: default-time
      set: {time: 1h}

    - use: deny
      name: pods-are-for-batch-jobs
      when: {partition: [v4-32, v4-128], kind: interactive}
      message: A pod is paid for while you think. Use sbatch, or -p v4-8 for a shell.
    - use: deny
      name: large-pods
      when: {partition: v4-128}
      except: {account: pretraining}
      message: v4-128 is for the pretraining account. Use -p v4-32.

    - use: tpu                       # on slurm-gcp, leave out sizes to read its config.yaml
      sizes: {v4-8: v4-8, v4-32: v4-32, v4-128: v4-128}
    - use: limit                     # from here on, nodes are VMs
      name: quota
      when: {partition: "v4-*"}
      max: {nodes: 32, array_tasks: 8}
    - use: limit
      name: interactive
      when: {kind: interactive}
      max: {time: 2h}
    - use: limit
      name: a-week
      max: {time: 7d}
    - use: limit
      name: a-day-soon
      mode: warn
      when: {partition: v4-128}
      max: {time: 1d}
      message: From next quarter, jobs on v4-128 will be limited to a day. Write checkpoints.
    - use: default_output
      pattern: "%x-%j.out"
