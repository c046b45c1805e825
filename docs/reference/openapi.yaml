# stewardd serves this at /api/v1/openapi.json. In that copy every property is `required`, unless it
# is marked x-optional, and no object has any other property.
openapi: 3.1.0
info:
  title: Steward
  version: "1"
  description: >-
    Times are Unix seconds, durations are seconds, sizes are bytes, and shares are from 0 to 1. A value that is
    unknown, or that the caller may not see, is null. Later releases may add properties.
    x-access says who may call a path. A `viewer` is any user, and also a visitor if the overview is public.
servers: [{url: /api/v1}]
security: [{token: []}]

paths:
  /session:
    get:
      summary: Who the caller is, and what the site has
      x-access: anyone
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Exchange the secret of a login link for a token
      x-access: anyone
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Link"}}}}
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}
        default: {$ref: "#/components/responses/Error"}
  /logout:
    post:
      summary: End the token's session
      x-access: anyone
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
        default: {$ref: "#/components/responses/Error"}
  /cluster:
    get:
      summary: The overview
      x-access: viewer
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
        default: {$ref: "#/components/responses/Error"}
  /history:
    get:
      summary: One of the overview's graphs
      x-access: viewer
      parameters:
        - {name: graph, in: query, required: true, schema: {enum: [slurm_jobs_current, slurm_users_current, slurm_nodes, slurm_hours_maxwait, slurm_user_cores, slurm_sdiag_jobs]}}
        - {name: period, in: query, schema: {enum: [hour, 2hr, 4hr, day, week, month, year]}}
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Curves"}}}}
        default: {$ref: "#/components/responses/Error"}
  /jobs:
    get:
      summary: Search the queue, newest job first; or the runs that have ended, latest end first
      x-access: user
      parameters:
        - {name: list, in: query, schema: {enum: [queue, history], default: queue}}
        - $ref: "#/components/parameters/user"
        - $ref: "#/components/parameters/account"
        - {name: partition, in: query, schema: {type: string}}
        - {name: state, in: query, schema: {type: string}, description: "Slurm's names, with commas"}
        - {name: name, in: query, schema: {type: string}, description: "A part of the name. A to Z match in either case"}
        - {name: node, in: query, schema: {type: string}}
        - {name: array, in: query, schema: {type: integer}, description: "The id of an array or a heterogeneous job"}
        - {name: since, in: query, schema: {type: integer}, description: "For the history: the earliest end"}
        - {name: until, in: query, schema: {type: integer}, description: "For the history: runs that ended before this"}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/JobList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /jobs/{id}:
    get:
      summary: A job, an array's summary, or the components of a heterogeneous job
      x-access: user
      parameters:
        - $ref: "#/components/parameters/id"
        - {name: submit, in: query, schema: {type: integer}, description: "For an id that Slurm has used again: the job that had it at this time"}
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}}
        default: {$ref: "#/components/responses/Error"}
  /jobs/{id}/cancel:
    post:
      summary: Cancel a job
      x-access: user
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
        default: {$ref: "#/components/responses/Error"}
  /jobs/{id}/hold:
    post:
      summary: Hold a job
      x-access: user
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
        default: {$ref: "#/components/responses/Error"}
  /jobs/{id}/release:
    post:
      summary: Release a job
      x-access: user
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
        default: {$ref: "#/components/responses/Error"}
  /accounts:
    get:
      summary: The caller's accounts, in the order of the tree, each with those below it added
      x-access: user
      parameters:
        - $ref: "#/components/parameters/month"
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/AccountList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /accounts/{name}:
    get:
      summary: The members of an account, and of those below it
      x-access: user
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/month"
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Account"}}}}
        default: {$ref: "#/components/responses/Error"}
  /accounts/{name}/burn-down:
    get:
      summary: What today's grants had left on each day. For coordinators and operators
      x-access: user
      parameters:
        - $ref: "#/components/parameters/name"
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/BurnDown"}}}}
        default: {$ref: "#/components/responses/Error"}
  /balances:
    get:
      summary: The balances that steward bill balance shows
      x-access: user
      parameters:
        - $ref: "#/components/parameters/account"
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/BalanceList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /invoices:
    get:
      summary: The invoices of the caller's coordinated accounts, newest first
      x-access: user
      parameters:
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/InvoiceList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /invoices/{serial}:
    get:
      summary: The two files of an invoice
      x-access: user
      parameters:
        - {name: serial, in: path, required: true, schema: {type: integer}}
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Invoice"}}}}
        default: {$ref: "#/components/responses/Error"}
  /waste:
    get:
      summary: What steward usage shows
      x-access: user
      parameters:
        - {name: by, in: query, schema: {enum: [user, account, partition, node, job], default: user}}
        - $ref: "#/components/parameters/user"
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/month"
        - {name: days, in: query, schema: {type: integer}, description: "The last days, in place of a month"}
        - $ref: "#/components/parameters/limit"
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/WasteRanking"}}}}
        default: {$ref: "#/components/responses/Error"}
  /nodes/{name}:
    get:
      summary: A node. Its timeline is for operators
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/days"
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}}
        default: {$ref: "#/components/responses/Error"}
  /nodes/{name}/drain:
    post:
      summary: Drain a node
      x-access: administrators
      parameters:
        - $ref: "#/components/parameters/name"
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
        default: {$ref: "#/components/responses/Error"}
  /nodes/{name}/resume:
    post:
      summary: Resume a node
      x-access: administrators
      parameters:
        - $ref: "#/components/parameters/name"
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
        default: {$ref: "#/components/responses/Error"}
  /repairs:
    get:
      summary: The repairs under way, and the 100 worst nodes
      x-access: operators
      parameters:
        - $ref: "#/components/parameters/days"
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Repairs"}}}}
        default: {$ref: "#/components/responses/Error"}
  /rejections:
    get:
      summary: What steward why shows, newest first
      x-access: user
      parameters:
        - $ref: "#/components/parameters/user"
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/RejectionList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /rules/{name}:
    get:
      summary: The latest requests that a rule has rejected or changed, or would have
      x-access: operators
      parameters:
        - $ref: "#/components/parameters/name"
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Rule"}}}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: From steward login --token}
  responses:
    Error:
      description: A status from 400 up. /cluster and /history may also answer with a line of plain text
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}, description: "Such as 12, 12_3 or 12+1"}
    name: {name: name, in: path, required: true, schema: {type: string}}
    user: {name: user, in: query, schema: {type: string}, description: A name or a uid}
    account: {name: account, in: query, schema: {type: string}, description: With the accounts below it}
    month: {name: month, in: query, schema: {type: string}, description: "Such as 2027-03; by default this month"}
    days: {name: days, in: query, schema: {type: integer, default: 30}}
    limit: {name: limit, in: query, schema: {type: integer, default: 50, minimum: 1, maximum: 1000}}
    after: {name: after, in: query, schema: {type: string}, description: The `next` of the previous page}

  schemas:
    Nothing: {type: object, properties: {}}
    Error:
      type: object
      properties:
        error: {type: string}
    Link:
      type: object
      properties:
        link: {type: string}
    Token:
      type: object
      properties:
        token: {type: string}
    Reason:
      type: object
      properties:
        reason: {type: string, description: "One line of at most 200 bytes"}
    Session:
      type: object
      properties:
        now: {type: integer}
        is_public: {type: boolean, description: "Whether visitors may see the overview"}
        user: {oneOf: [{$ref: "#/components/schemas/User"}, {type: "null"}]}
        site: {oneOf: [{$ref: "#/components/schemas/Site"}, {type: "null"}], description: "Null if the caller may not see it, or Slurm has not been read"}
    User:
      type: object
      properties:
        name: {type: string}
        is_operator: {type: boolean}
        is_administrator: {type: boolean}
        is_from_proxy: {type: boolean}
        accounts: {type: array, items: {type: string}}
        coordinated: {type: array, items: {type: string}}
    Site:
      type: object
      properties:
        cluster: {type: string}
        interval: {type: number, description: "Between two readings of the controller"}
        controllers: {type: array, items: {type: string}}
        is_controller_up: {type: boolean}
        read: {type: [integer, "null"], description: "When the queue was last read"}
        has_accounting: {type: boolean}
        has_usage: {type: boolean}
        has_fleet: {type: boolean}
        currency: {type: [string, "null"], description: "Null without billing"}
    Cluster:
      type: object
      properties:
        cluster: {type: string}
        interval: {type: number}
        stale_after: {type: integer}
        is_partly_hidden: {type: boolean}
        memory_includes_cache: {type: boolean}
        sources: {type: array, items: {$ref: "#/components/schemas/Source"}, description: "After a failure, a source keeps its last value"}
        jobs: {oneOf: [{$ref: "#/components/schemas/QueueSummary"}, {type: "null"}]}
        nodes: {oneOf: [{$ref: "#/components/schemas/NodeSummary"}, {type: "null"}]}
        efficiency: {oneOf: [{$ref: "#/components/schemas/Efficiency"}, {type: "null"}]}
        billing: {oneOf: [{$ref: "#/components/schemas/BillingSummary"}, {type: "null"}]}
        policy: {oneOf: [{$ref: "#/components/schemas/Policy"}, {type: "null"}]}
    Source:
      type: object
      properties:
        name: {type: string}
        is_up: {type: boolean}
        is_hidden: {type: boolean}
        time: {type: [integer, "null"], description: "Of the last good reading"}
    JobCounts:
      type: object
      properties: &counts
        running: {type: integer}
        suspended: {type: integer}
        completing: {type: integer}
        eligible: {type: integer}
        on_hold: {type: integer}
        cpus: {type: integer}
        gpus: {type: integer}
    NamedJobCounts:
      type: object
      properties:
        <<: *counts
        name: {type: string}
    PartitionJobs:
      type: object
      properties:
        <<: *counts
        name: {type: string}
        longest_wait: {type: integer}
        typical_wait: {type: [integer, "null"]}
    WaitReason:
      type: object
      properties:
        name: {type: string}
        jobs: {type: integer}
        meaning: {type: string}
    QueueSummary:
      type: object
      properties:
        <<: *counts
        users_running: {type: integer}
        reasons: {type: array, items: {$ref: "#/components/schemas/WaitReason"}}
        partitions: {type: array, items: {$ref: "#/components/schemas/PartitionJobs"}}
        accounts: {type: array, items: {$ref: "#/components/schemas/NamedJobCounts"}}
        users: {type: array, items: {$ref: "#/components/schemas/NamedJobCounts"}}
    Share:
      type: object
      properties: &share
        allocated: {type: integer}
        idle: {type: integer}
        other: {type: integer}
    NamedShare:
      type: object
      properties:
        <<: *share
        name: {type: string}
    NodeClass: {enum: [allocated, idle, reserved, draining, drained, maintenance, rebooting, down]}
    NodeState:
      type: object
      properties:
        name: {type: string}
        class: {$ref: "#/components/schemas/NodeClass"}
        is_in_service: {type: boolean}
        state: {type: string}
        partitions: {type: array, items: {type: string}}
        cpus: {type: integer}
        cpus_per_core: {type: integer}
        allocated_cpus: {type: integer}
        memory: {type: integer}
        allocated_memory: {type: integer}
        load: {type: [number, "null"]}
        reason: {type: string, x-optional: true}
        since: {type: integer, x-optional: true}
    NodesOut:
      type: object
      properties:
        class: {$ref: "#/components/schemas/NodeClass"}
        reason: {type: [string, "null"]}
        nodes: {type: string, description: "A host list"}
        count: {type: integer}
        since: {type: [integer, "null"]}
    NodeSummary:
      type: object
      properties:
        allocated: {type: integer}
        idle: {type: integer}
        reserved: {type: integer}
        draining: {type: integer}
        drained: {type: integer}
        maintenance: {type: integer}
        rebooting: {type: integer}
        down: {type: integer}
        cpus: {$ref: "#/components/schemas/Share"}
        gpus: {type: array, items: {$ref: "#/components/schemas/NamedShare"}}
        partitions: {type: array, items: {$ref: "#/components/schemas/NamedShare"}}
        out_of_service: {type: array, items: {$ref: "#/components/schemas/NodesOut"}}
        list: {type: array, items: {$ref: "#/components/schemas/NodeState"}}
    Efficiency:
      type: object
      properties:
        accounts: {type: array, items: {$ref: "#/components/schemas/AccountEfficiency"}, description: "Of the last day"}
    AccountEfficiency:
      type: object
      properties:
        name: {type: string}
        cpu: {type: [number, "null"]}
        memory: {type: [number, "null"]}
    BillingSummary:
      type: object
      properties:
        currency: {type: string}
        outbox: {type: integer}
        has_trouble: {type: boolean}
        accounts: {type: array, items: {$ref: "#/components/schemas/AccountMonth"}}
    AccountMonth:
      type: object
      properties:
        name: {type: string}
        cost: {type: [number, "null"]}
        cpu_hours: {type: [number, "null"]}
        gpu_hours: {type: [number, "null"]}
    Policy:
      type: object
      properties:
        state: {enum: [current, last_good, none]}
        since: {type: integer, description: "When slurmctld began to count"}
        accept: {type: integer}
        reject: {type: integer}
        retry: {type: integer}
        seconds: {type: number}
        rules: {type: array, items: {$ref: "#/components/schemas/RuleCounts"}}
    RuleCounts:
      type: object
      properties:
        name: {type: string}
        mode: {type: [string, "null"], description: "In its latest decision"}
        skipped: {type: integer}
        passed: {type: integer}
        rejected: {type: integer}
        retry: {type: integer}
        error: {type: integer}
        edited: {type: integer}
        seconds: {type: number}
    Curves:
      type: object
      properties:
        graph: {type: string}
        period: {type: string}
        is_hidden: {type: boolean}
        first: {type: integer}
        step: {type: integer}
        known: {type: array, items: {type: boolean}, description: "For each point, whether anything was recorded"}
        series: {type: array, items: {$ref: "#/components/schemas/Curve"}, description: "Among users, :others is the rest and :total the CPUs in service"}
        summary: {type: array, items: {$ref: "#/components/schemas/CurveSummary"}}
    Curve:
      type: object
      properties:
        name: {type: string}
        values: {type: array, items: {type: [number, "null"]}}
    CurveSummary:
      type: object
      properties:
        name: {type: string}
        last: {type: number}
        least: {type: number}
        mean: {type: number}
        most: {type: number}
    JobList:
      type: object
      properties:
        jobs: {type: array, items: {$ref: "#/components/schemas/ListedJob"}}
        next: {type: [string, "null"], description: "Null on the last page. A page of the history may be short or empty, and still have a next one"}
        total: {type: [integer, "null"], description: "The jobs in the queue that match, with each task of an array"}
        shows_all_users: {type: boolean}
        as_of: {type: integer}
        back_to: {type: [integer, "null"], description: "The history has been searched back to this time"}
    ListedJob:
      type: object
      properties:
        job: {type: string, description: "As Slurm shows it"}
        job_id: {type: integer}
        array_id: {type: [integer, "null"]}
        task_count: {type: integer}
        name: {type: string}
        user: {type: [string, "null"]}
        account: {type: [string, "null"]}
        partition: {type: [string, "null"]}
        state: {type: string}
        reason: {type: [string, "null"], description: "Why it waits"}
        explanation: {type: [string, "null"], description: "Why it waits"}
        submit: {type: integer}
        expected_start: {type: [integer, "null"]}
        start: {type: [integer, "null"]}
        end: {type: [integer, "null"]}
        elapsed_seconds: {type: integer}
        limit_seconds: {type: [integer, "null"]}
        nodes: {type: [string, "null"]}
        cpus: {type: [integer, "null"]}
        gpus: {type: [integer, "null"]}
        memory_reserved: {type: [integer, "null"]}
        cpu_efficiency: {type: [number, "null"]}
        gpu_efficiency: {type: [number, "null"]}
        cost: {type: [number, "null"]}
    Job:
      type: object
      properties:
        actions: {type: array, items: {enum: [cancel, hold, release]}}
        warning: {type: [string, "null"]}
        series: {type: array, items: {$ref: "#/components/schemas/RunSeries"}}
        reports: {type: array, items: {oneOf: [{$ref: "#/components/schemas/JobReport"}, {$ref: "#/components/schemas/ArrayReport"}]}, description: "What jobinfo --json prints"}
    RunSeries:
      type: object
      properties:
        job: {type: string}
        start: {type: integer}
        step: {type: number}
        lines: {type: array, items: {$ref: "#/components/schemas/SeriesLine"}}
    SeriesLine:
      type: object
      properties:
        metric: {type: string, description: "A column of jobinfo --series"}
        gpu: {type: [string, "null"], description: "Null for the whole job"}
        values: {type: array, items: {type: [number, "null"]}}
    Reading:
      type: object
      properties:
        bytes: {type: integer}
        node: {type: [string, "null"]}
    Spread:
      type: object
      properties:
        least: {type: number}
        median: {type: number}
        most: {type: number}
    GpuUse:
      type: object
      properties: &gpu
        busy: {type: [number, "null"]}
        busy_peak: {type: [number, "null"]}
        sm: {type: [number, "null"]}
        tensor: {type: [number, "null"]}
        memory_used: {type: [integer, "null"]}
        memory_size: {type: [integer, "null"]}
        joules: {type: [number, "null"]}
    AllGpus:
      type: object
      properties:
        <<: *gpu
        complete: {type: boolean}
        count: {type: integer}
        idle: {type: integer}
    OneGpu:
      type: object
      properties:
        <<: *gpu
        node: {type: [string, "null"]}
        id: {type: [string, "null"]}
        model: {type: [string, "null"]}
        shared: {type: boolean}
    NodeUse:
      type: object
      properties:
        node: {type: string}
        cpu_seconds: {type: [number, "null"]}
        memory: {type: [integer, "null"]}
    Measurement:
      type: object
      properties:
        complete: {type: boolean}
        seconds: {type: number}
        cpu_seconds: {type: [number, "null"]}
        memory: {type: [integer, "null"]}
        cache: {type: [integer, "null"]}
        oom_kills: {type: [integer, "null"]}
        read: {type: [integer, "null"]}
        written: {type: [integer, "null"]}
        cpu_stall_seconds: {type: [number, "null"]}
        memory_stall_seconds: {type: [number, "null"]}
        io_stall_seconds: {type: [number, "null"]}
        nodes: {type: array, items: {$ref: "#/components/schemas/NodeUse"}}
        all_gpus: {oneOf: [{$ref: "#/components/schemas/AllGpus"}, {type: "null"}]}
        gpus: {type: array, items: {$ref: "#/components/schemas/OneGpu"}}
    NodeFault:
      type: object
      properties:
        node: {type: string}
        time: {type: integer}
        event: {type: string}
        text: {type: string}
    Run:
      type: object
      properties: &run
        state: {type: string}
        exit_code: {type: [integer, "null"]}
        signal: {type: [integer, "null"]}
        reason: {type: [string, "null"]}
        dependency: {type: [string, "null"]}
        explanation: {type: [string, "null"]}
        submit: {type: [integer, "null"]}
        expected_start: {type: [integer, "null"]}
        start: {type: [integer, "null"]}
        end: {type: [integer, "null"]}
        wait_seconds: {type: [integer, "null"]}
        elapsed_seconds: {type: integer}
        limit_seconds: {type: [integer, "null"]}
        nodes: {type: [string, "null"]}
        node_count: {type: integer}
        cores: {type: integer}
        cpus: {type: integer}
        gpus: {type: integer}
        memory_reserved: {type: [integer, "null"]}
        cpu_seconds: {type: [number, "null"]}
        user_seconds: {type: [number, "null"]}
        system_seconds: {type: [number, "null"]}
        memory_used: {type: [integer, "null"]}
        memory_includes_cache: {type: boolean}
        max_memory: {oneOf: [{$ref: "#/components/schemas/Reading"}, {type: "null"}]}
        max_disk_write: {oneOf: [{$ref: "#/components/schemas/Reading"}, {type: "null"}]}
        max_disk_read: {oneOf: [{$ref: "#/components/schemas/Reading"}, {type: "null"}]}
        max_gpu_memory: {oneOf: [{$ref: "#/components/schemas/Reading"}, {type: "null"}]}
        gpu_percent: {type: object, additionalProperties: {type: integer}}
        cpu_efficiency: {type: [number, "null"]}
        memory_efficiency: {type: [number, "null"]}
        time_efficiency: {type: [number, "null"]}
        measured_by: {enum: [slurm, steward-agent]}
        measurement: {oneOf: [{$ref: "#/components/schemas/Measurement"}, {type: "null"}]}
        cost: {type: [number, "null"]}
        currency: {type: [string, "null"]}
        why_no_gpu_data: {type: [string, "null"]}
        node_faults: {type: array, items: {$ref: "#/components/schemas/NodeFault"}}
        note: {type: [string, "null"]}
    JobReport:
      type: object
      properties:
        <<: *run
        kind: {enum: [job]}
        job: {type: string}
        job_id: {type: integer}
        name: {type: string}
        user: {type: [string, "null"]}
        account: {type: [string, "null"]}
        partition: {type: [string, "null"]}
        advice: {type: array, items: {type: string}}
        earlier_runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
    Outlier:
      type: object
      properties:
        <<: *run
        job: {type: string}
        remark: {type: string}
    Tasks:
      type: object
      properties:
        count: {type: integer}
        tasks: {type: string}
    ArrayReport:
      type: object
      properties:
        kind: {enum: [array]}
        job: {type: string}
        name: {type: string}
        user: {type: [string, "null"]}
        account: {type: [string, "null"]}
        partition: {type: [string, "null"]}
        task_count: {type: integer}
        states: {type: object, additionalProperties: {$ref: "#/components/schemas/Tasks"}}
        requeued: {type: [string, "null"]}
        submit: {type: [integer, "null"]}
        start: {type: [integer, "null"]}
        end: {type: [integer, "null"]}
        cpu_seconds: {type: [number, "null"]}
        elapsed_seconds: {oneOf: [{$ref: "#/components/schemas/Spread"}, {type: "null"}]}
        memory_used: {oneOf: [{$ref: "#/components/schemas/Spread"}, {type: "null"}]}
        memory_includes_cache: {type: boolean}
        cpu_efficiency: {oneOf: [{$ref: "#/components/schemas/Spread"}, {type: "null"}]}
        memory_efficiency: {oneOf: [{$ref: "#/components/schemas/Spread"}, {type: "null"}]}
        gpu_efficiency: {oneOf: [{$ref: "#/components/schemas/Spread"}, {type: "null"}]}
        measured_by_agent: {type: integer}
        outliers: {type: array, items: {$ref: "#/components/schemas/Outlier"}}
        cost: {type: [number, "null"]}
        currency: {type: [string, "null"]}
        advice: {type: array, items: {type: string}}
    MonthTotals:
      type: object
      properties:
        runs: {type: integer}
        cpu_seconds: {type: integer}
        gpu_seconds: {type: [integer, "null"]}
        cost: {type: number}
    Member:
      type: object
      properties:
        name: {type: [string, "null"]}
        running: {type: integer}
        waiting: {type: integer}
        month: {oneOf: [{$ref: "#/components/schemas/MonthTotals"}, {type: "null"}], description: "Null without billing"}
    AccountList:
      type: object
      properties:
        month: {type: string}
        accounts: {type: array, items: {$ref: "#/components/schemas/ListedAccount"}}
    ListedAccount:
      type: object
      properties:
        name: {type: string}
        depth: {type: integer}
        shows_all_users: {type: boolean, description: "Otherwise the figures have only what the caller owns or coordinates"}
        running: {type: integer}
        waiting: {type: integer}
        month: {oneOf: [{$ref: "#/components/schemas/MonthTotals"}, {type: "null"}]}
    Account:
      type: object
      properties:
        month: {type: string}
        path: {type: array, items: {type: string}, description: "From the root to the account"}
        shows_all_users: {type: boolean}
        members: {type: array, items: {$ref: "#/components/schemas/Member"}}
    BurnDown:
      type: object
      properties:
        first: {type: string, description: "A day"}
        until: {type: [string, "null"], description: "The last day of the grant that ends first"}
        daily_use: {type: number}
        left: {type: array, items: {type: number}, description: "At the start of each day from the first to today, and then now"}
    BalanceList:
      type: object
      properties:
        balances: {type: array, items: {$ref: "#/components/schemas/Balance"}}
    Balance:
      type: object
      properties:
        account: {type: string}
        is_cap: {type: boolean}
        user: {type: [string, "null"], description: "Null for a whole account, and for the cap of each user"}
        granted: {type: [number, "null"]}
        charged: {type: [number, "null"]}
        running: {type: [number, "null"]}
        queued: {type: [number, "null"]}
        available: {type: [number, "null"]}
        runs_out: {type: [string, "null"], description: "A day"}
        until: {type: [string, "null"], description: "A day"}
    InvoiceList:
      type: object
      properties:
        invoices: {type: array, items: {$ref: "#/components/schemas/ListedInvoice"}}
        next: {type: [string, "null"]}
    ListedInvoice:
      type: object
      properties:
        serial: {type: integer}
        number: {type: string}
        account: {type: string}
        month: {type: string}
        total: {type: number}
    Invoice:
      type: object
      properties:
        html: {type: string}
        csv: {type: string}
    Waste:
      type: object
      properties: &waste
        runs: {type: integer}
        cpu_seconds: {type: integer}
        unused_cpu_seconds: {type: integer}
        gpu_seconds: {type: integer}
        unused_gpu_seconds: {type: integer}
        memory_seconds: {type: integer, description: "In MiB times seconds"}
        unused_memory_seconds: {type: integer, description: "In MiB times seconds"}
        cost: {type: [number, "null"]}
        wasted: {type: [number, "null"]}
    NamedWaste:
      type: object
      properties:
        <<: *waste
        name: {type: string}
    WasteRanking:
      type: object
      properties:
        total: {$ref: "#/components/schemas/Waste"}
        unmeasured_runs: {type: integer}
        worst: {type: array, items: {$ref: "#/components/schemas/NamedWaste"}}
    Node:
      type: object
      properties:
        node: {$ref: "#/components/schemas/NodeState"}
        features: {type: [string, "null"]}
        gres: {type: [string, "null"]}
        gres_used: {type: [string, "null"]}
        boot_time: {type: [integer, "null"]}
        can_resume: {type: boolean}
        timeline: {type: [array, "null"], items: {$ref: "#/components/schemas/NodeEvent"}, description: "The latest 1000 events, newest first"}
    NodeEvent:
      type: object
      properties:
        time: {type: integer}
        event: {type: string}
        is_fault: {type: boolean}
        text: {type: [string, "null"]}
        user: {type: [string, "null"]}
    Repairs:
      type: object
      properties:
        is_enforced: {type: boolean}
        breaker_tripped: {type: [integer, "null"]}
        problem: {type: [string, "null"]}
        work: {type: array, items: {$ref: "#/components/schemas/Repair"}}
        waiting: {type: array, items: {type: string}}
        quarantined: {type: array, items: {type: string}}
        rolling_reboot: {type: [string, "null"]}
        worst: {type: array, items: {$ref: "#/components/schemas/NodeTotals"}}
    Repair:
      type: object
      properties:
        node: {type: string}
        step: {type: string}
        cause: {type: [string, "null"]}
        began: {type: integer}
        problem: {type: [string, "null"]}
    NodeTotals:
      type: object
      properties:
        node: {type: string}
        failures: {type: integer}
        seconds_out: {type: integer}
        jobs_lost: {type: integer}
        xids: {type: integer}
        reboots: {type: integer}
        reason: {type: [string, "null"]}
    RejectionList:
      type: object
      properties:
        rejections: {type: array, items: {$ref: "#/components/schemas/Rejection"}}
    Rejection:
      type: object
      properties:
        time: {type: integer}
        request: {type: string}
        rule: {type: [string, "null"]}
        message: {type: string}
    Rule:
      type: object
      properties:
        examples: {type: array, items: {$ref: "#/components/schemas/RuleExample"}}
    RuleExample:
      type: object
      properties:
        time: {type: integer}
        user: {type: string}
        mode: {type: string}
        is_rejection: {type: boolean}
        request: {type: string}
        effect: {type: string}
