cluster:
  partitions:
    cpu: {default: true, nodes: {count: 20, cpus: 128, memory: 512G}}
    gpu: {nodes: {count: 60, cpus: 64, memory: 512G, gpus: 4}}
    train: {nodes: {count: 128, cpus: 112, memory: 2T, gpus: 8}}
users:
  researcher: {accounts: [vision], qos: [normal, quick, deadline]}
  author: {groups: [deadline], accounts: [vision], qos: [normal, quick, deadline]}
defaults:
  env: {SBATCH_ACCOUNT: vision, SLURM_ACCOUNT: vision}

cases:
  - name: A batch job must say how long it takes
    run: sbatch --gpus=1 --wrap ./train
    expect: rejected
    rule: say-how-long
    message: --time
  - name: A GPU comes with its share of the node
    run: sbatch -t 2:00:00 --gpus=1 -J tune --wrap ./train
    expect: accepted
    fields: {partition: gpu, cpus_per_tres: "gpu:16", mem_per_tres: "gpu:131072", std_out: tune-%j.out}
  - name: One GPU cannot take all the CPUs
    run: sbatch -t 2:00:00 --gres=gpu:1 -c 64 --wrap ./train
    expect: rejected
    rule: no-stranded-gpus
  - name: One GPU cannot take all the memory
    run: sbatch -t 2:00:00 --gres=gpu:1 --mem=0 --wrap ./train
    expect: rejected
    rule: no-stranded-gpus
  - name: A list of partitions cannot put a CPU job on GPU nodes
    run: sbatch -t 2:00:00 -p cpu,gpu --wrap ./prepare
    expect: rejected
    rule: require_gpu
  - name: Large jobs go to the training nodes
    run: sbatch -t 1-0 -N4 --gpus-per-node=8 --wrap ./train
    expect: accepted
    fields: {partition: train}
  - name: Large jobs take whole nodes
    run: sbatch -t 1-0 -N4 --gpus-per-node=6 --wrap ./train
    expect: rejected
    rule: whole-nodes
  - name: A shell gets an hour
    run: srun --gpus=1 --pty bash
    expect: accepted
    fields: {time_limit: 1h}
  - name: A short test gets the quick QOS
    run: sbatch -t 10 --gpus=1 --wrap ./test
    expect: accepted
    fields: {qos: quick}
  - name: A job in the quick QOS cannot be lengthened
    run: sbatch -t 10 --gpus=1 --wrap ./test
    update: TimeLimit=1-0
    expect: rejected
    rule: quick-is-quick
  - name: The deadline QOS is not for everyone
    run: sbatch -t 1-0 --gpus=2 --qos=deadline --wrap ./train
    expect: rejected
    rule: deadline-qos
  - name: Users who were granted the deadline QOS can use it
    user: author
    run: sbatch -t 1-0 --gpus=2 --qos=deadline --wrap ./train
    expect: accepted
  - name: Each part of a heterogeneous job is placed by itself
    run: "sbatch -t 2:00:00 -c 8 : -t 2:00:00 --gpus=2"
    expect: accepted
    fields:
      - {partition: unset}
      - {partition: gpu}
  - name: A CPU job cannot be moved onto GPU nodes
    run: sbatch -t 2:00:00 --wrap ./prepare
    update: Partition=gpu
    expect: rejected
    rule: require_gpu
