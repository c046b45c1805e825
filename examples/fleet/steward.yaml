# Repairs GPU nodes, and tests each of them once a week. Begin with `mode: shadow`.
health:
  file: nhc.conf
fleet:
  mode: shadow
  validate:
    - {script: dcgm.sh, nodes: "gpu[01-16]", every: 7d, time: 15m}
    - {script: nccl.sh, nodes: "gpu[01-16]", every: 7d, time: 10m}
    - {script: stream.sh, every: 30d, time: 10m}
service:
  listen: 0.0.0.0:6840
