# A university's CPU cluster: users say what they need, and the policy finds the partition.
# Try it with: steward test cases.yaml
policy:
  rules:
    - use: deny
      name: no-jobs-in-home
      when: {work_dir: /home}
      message: Jobs cannot run in /home, which is slow and small. Use --chdir=/scratch/$USER.
    - use: default
      name: default-time
      set: {time: 1h}

    - use: route                     # the first route that matches wins
      name: to-bigmem
      when: {memory_per_node: {over: node}}
      to: bigmem
    - use: route
      name: to-parallel
      when: {nodes: {over: 1}}
      to: parallel
    - use: route
      name: to-long
      when: {time: {over: 1d}}
      to: long
    - use: add_partitions            # short jobs may fill the gaps between parallel ones
      name: backfill
      when: {partition: short, time: {at_most: 2h}, kind: batch}
      partitions: [parallel]

    - use: default                   # after routing, to use the chosen partition
      name: default-memory
      set: {memory_per_cpu: node}
    - use: limit
      name: whole-nodes
      when: {nodes: {over: 1}}
      min: {cpus_per_node: node}
      max: {time: 2d}
    - use: limit
      name: bigmem-is-for-big-jobs
      when: {partition: bigmem}
      min: {memory: 200G}
    - use: limit
      name: interactive
      when: {kind: interactive}
      max: {time: 8h, nodes: 1}
      forbid: [heterogeneous]
    - use: limit_user
      name: two-interactive-jobs
      when: {kind: interactive}
      max: {jobs: 2}
    - use: set
      name: no-mail-for-each-task
      when: {mail_type: array_tasks, array_tasks: {over: 100}}
      set: {mail_type: [end, fail]}
    - use: limit
      name: courses
      when: {account: "course-*"}
      max: {time: 4h, cpus: 16, array_tasks: 100}
    - use: limit
      name: two-weeks
      max: {time: 14d}
    - use: maintenance
