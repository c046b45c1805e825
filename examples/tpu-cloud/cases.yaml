cluster:
  partitions:
    cpu: {default: true, nodes: {count: 10, cpus: 32, memory: 128G}}
    v4-8: {exclusive: true, nodes: {count: 16, cpus: 240, memory: 400G}}
    v4-32: {exclusive: true, nodes: {count: 64, cpus: 240, memory: 400G}}
    v4-128: {exclusive: true, nodes: {count: 32, cpus: 240, memory: 400G}}

cases:
  - name: A job must name its account
    run: sbatch -p v4-8 -t 60 --wrap ./train
    expect: rejected
    rule: require_account
  - name: A TPU job must say how long it takes
    run: sbatch -A research -p v4-32 --wrap ./train
    expect: rejected
    rule: say-how-long
  - name: The alias leads to the newest single TPU
    run: sbatch -A research -p tpu -t 60 --wrap ./train
    expect: accepted
    fields: {partition: v4-8}
  - name: Two TPUs of four VMs are eight nodes
    run: sbatch -A research -p v4-32 -N2 -t 60 --wrap ./train
    expect: accepted
    rule: tpu
    fields: {min_nodes: 8, max_nodes: 8, req_switch: 2}
  - name: The quota counts VMs
    run: sbatch -A research -p v4-32 -N9 -t 60 --wrap ./train
    expect: rejected
    rule: quota
  - name: No shell on a pod
    run: salloc -A research -p v4-32
    expect: rejected
    rule: pods-are-for-batch-jobs
  - name: Large pods are for one account
    run: sbatch -A research -p v4-128 -t 60 --wrap ./train
    expect: rejected
    rule: large-pods
  - name: A coming limit is announced
    run: sbatch -A pretraining -p v4-128 -t 3-0 --wrap ./train
    expect: accepted
    message: "warning: From next quarter"
  - name: A job that moves keeps its number of TPUs
    run: sbatch -A pretraining -p v4-32 -N2 -t 60 --wrap ./train
    update: Partition=v4-128
    expect: accepted
    fields: {min_nodes: 32}
  - name: A job from before the policy can still be shortened
    run: sbatch -p v4-8 -t 30-0 --wrap ./train
    old_job: true
    update: TimeLimit=20-0
    expect: accepted
