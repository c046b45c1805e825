cluster:
  partitions:
    short: {default: true, max_time: 1d, nodes: &standard {count: 400, cpus: 64, memory: 256G}}
    long: {max_time: 14d, nodes: *standard}
    parallel: {max_time: 2d, nodes: *standard}
    bigmem: {max_time: 7d, nodes: {count: 8, cpus: 64, memory: 2T}}
  reservations:
    power-work: {starts_in: 10d, duration: 1d, closes: [short, long, parallel, bigmem]}
users:
  researcher: {accounts: [physics]}
  student: {accounts: [course-101]}
  helpdesk: {operator: true}
defaults:
  work_dir: /scratch/project

cases:
  - name: A bare job gets an hour, its share of memory, and a second partition
    run: sbatch --wrap hostname
    expect: accepted
    fields: {time_limit: 1h, min_mem_per_cpu: 4G, partition: "short,parallel"}
  - name: No jobs in /home
    run: sbatch --wrap hostname
    work_dir: ~/thesis
    expect: rejected
    rule: no-jobs-in-home
    message: --chdir
  - name: More memory than a node has goes to bigmem
    run: sbatch --mem=500G --wrap hostname
    expect: accepted
    fields: {partition: bigmem}
  - name: Small jobs stay out of bigmem
    run: sbatch -p bigmem --mem=16G --wrap hostname
    expect: rejected
    rule: bigmem-is-for-big-jobs
  - name: Options in the script count
    run: sbatch
    script: |
      #!/bin/sh
      #SBATCH --time=3-00:00:00
      ./simulate
    expect: accepted
    message: ""
    fields: {partition: long}
  - name: Several nodes are whole nodes
    run: sbatch -N4 --ntasks-per-node=64 --wrap hostname
    expect: accepted
    fields: {partition: parallel}
  - name: A few cores on each of several nodes are refused
    run: sbatch -N4 --ntasks-per-node=2 --wrap hostname
    expect: rejected
    rule: whole-nodes
  - name: No shell for a day
    run: srun --time=24:00:00 --pty bash
    expect: rejected
    rule: interactive
  - name: A course account is limited even when it is only the default
    user: student
    run: sbatch --array=1-1000 --wrap hostname
    expect: rejected
    rule: courses
  - name: A job that would run into the maintenance is told so
    run: sbatch --time=12-0 --wrap hostname
    expect: accepted
    message: power-work
  - name: An update cannot bypass a limit
    user: student
    run: sbatch --wrap hostname
    update: TimeLimit=+4:00:00
    expect: rejected
    rule: courses
  - name: The helpdesk can make an exception
    user: student
    run: sbatch --wrap hostname
    update: TimeLimit=+4:00:00
    update_by: helpdesk
    expect: accepted
    fields: {time_limit: 5h}
  - name: A third interactive job has to wait
    run: srun hostname
    other_jobs: [salloc true, srun hostname]
    expect: rejected
    rule: two-interactive-jobs
  - name: A large array sends one mail
    run: sbatch --array=1-500 --mail-type=END,ARRAY_TASKS --wrap hostname
    expect: accepted
    fields: {mail_type: "end,fail"}
