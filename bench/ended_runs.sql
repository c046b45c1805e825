-- Slurm's record of each job that simulated_agents ends. Python's format() fills in the numbers.
SET sql_mode = '';
INSERT INTO lab_job_table (id_job, time_submit, time_eligible, time_start, time_end, state, account,
    `partition`, id_qos, id_user, nodelist, nodes_alloc, job_name, id_array_task, het_job_offset,
    tres_alloc, timelimit)
SELECT 10000000 + seq, t - 3700, t - 3700, t - 3600, t, 3, 'root', 'normal', 1, 0,
    concat('c', seq % {nodes}), 1, concat('job', seq % 100), 0xfffffffe, 0xfffffffe,
    '1=4,2=8192,4=1,5=4', 120
FROM (SELECT seq, {first} + seq * 60 DIV {nodes} AS t FROM seq_0_to_{turns}_step_3) AS turns;
INSERT INTO lab_step_table (job_db_inx, id_step, step_name, step_het_comp, state, nodelist,
    nodes_alloc, task_cnt, time_start, time_end, user_sec, tres_usage_in_tot, tres_usage_in_max)
SELECT job_db_inx, -5, 'batch', 0xfffffffe, 3, nodelist, 1, 1, time_start, time_end, 7200,
    '2=4000000000', '2=4000000000,6=1000000' FROM lab_job_table;
