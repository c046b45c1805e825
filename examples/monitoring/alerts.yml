# Prometheus alert rules. The first rule assumes that the scrape job is named "steward".
groups:
  - name: steward
    rules:
      - alert: StewardDown
        # With a standby, which answers 503, one of the two targets is always down.
        expr: max by (job, cluster) (up{job="steward"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "stewardd does not answer, so no other alert in this group can fire"}
      - alert: SlurmControllerUnreadable
        expr: time() - steward_source_last_success_timestamp_seconds{source="jobs"} > 300
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "slurmctld has not answered for {{ $value | humanizeDuration }}"}
      - alert: StewardSourceFailing
        expr: steward_source_up == 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "stewardd cannot read {{ $labels.source }}; its log says why"}
      - alert: SlurmManyNodesOutOfService
        expr: sum without (state) (steward_nodes{state=~"draining|drained|down"}) / sum without (state) (steward_nodes) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of the nodes are draining, drained or down"}
      - alert: SlurmHealthCheckFailing
        expr: steward_health_failing_nodes > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.check }} has drained {{ $value }} nodes"}
      - alert: StewardHealthConfigurationWarning
        expr: steward_health_warning_nodes > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "nhc.conf has {{ $labels.kind }} lines on {{ $value }} nodes; run 'steward doctor'"}
      - alert: SlurmLongWait
        expr: steward_partition_longest_wait_seconds > 7 * 86400
        for: 1h
        labels: {severity: info}
        annotations: {summary: "A job in {{ $labels.partition }} has waited {{ $value | humanizeDuration }}"}
      - alert: SlurmAccountingBacklog
        expr: slurm_scheduler_dbd_queue_size > 5000
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "slurmctld holds {{ $value }} records for slurmdbd, and drops them at MaxDBDMsgs"}
      - alert: StewardPolicyBroken
        expr: steward_policy_current == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The submit policy's files are broken; run 'steward check'"}
      - alert: StewardRuleFailing
        expr: increase(steward_policy_rule_outcomes_total{outcome="error"}[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "The rule {{ $labels.rule }} fails; the controller's log says why"}
      - alert: StewardBillingTrouble
        expr: steward_billing_trouble == 1 or min_over_time(steward_outbox_messages[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Charges or reports are delayed; run 'steward bill status'"}
