# A GPU centre: no GPU stands idle because a job has taken its CPUs or its memory.
# Try it with: steward test cases.yaml
policy:
  rules:
    - use: require_account
    - use: limit
      name: say-how-long
      when: {kind: batch}
      require: [time]
    - use: default
      name: shell-time
      when: {kind: interactive}
      set: {time: 1h}

    - use: route
      name: to-training
      when: {gpus_per_node: {over: 4}}
      to: train
    - use: route
      name: to-gpu
      when: {gpus: {over: 0}}
      to: gpu
    - use: require_gpu
      except: {partition: cpu}

    - use: default                   # each GPU comes with its share of its node
      name: share-of-node
      set: {cpus_per_gpu: node, memory_per_gpu: node}
    - use: limit
      name: no-stranded-gpus
      max: {cpus_per_gpu: node, memory_per_gpu: node}
      forbid: [ntasks_per_gpu]
    - use: limit
      name: whole-nodes
      when: {partition: train}
      min: {gpus_per_node: node}
    - use: limit
      name: interactive
      when: {kind: interactive}
      max: {time: 4h, gpus: 2}
      forbid: [heterogeneous]

    - use: default
      name: quick-qos
      when: {time: {at_most: 30m}, gpus: {at_most: 1}}
      set: {qos: quick}
    - use: limit
      name: quick-is-quick
      when: {qos: quick}
      max: {time: 30m, gpus: 1}
    - use: deny
      name: deadline-qos
      when: {qos: deadline}
      except: {group: deadline}
      message: The deadline QOS is granted for a week at a time. Ask the helpdesk, or leave out --qos.
    - use: default_output
      pattern: "%x-%j.out"
