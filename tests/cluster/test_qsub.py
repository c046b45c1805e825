"""qsub and qx, tested through the jobs that they create in Slurm."""
import shlex

import pytest

from billing import empty_queue
from lab import Lab, until
from users import Shell


@pytest.fixture(scope="module")
def lab():
    with Lab() as started:
        yield started


@pytest.fixture
def sh(lab):
    yield Shell(lab)
    empty_queue(lab)


@pytest.mark.version_sensitive
def test_directives_have_torques_meanings(sh):
    sh.write("job.sh", """#!/bin/bash
#PBS -N align  # Ada's
#PBS -l nodes=2:ppn=3:gpus=1:gsp=on,walltime=3600
#PBS -l mem=1.5gb -q express@server
#PBS -m abe -M someone@localhost -p -10 -r n -h
true
""")
    job = int(sh("qsub job.sh 2>warnings"))
    assert "mem=1536mb is for each node, so the job asks for 3gb in total" in sh.read("warnings")
    wanted = {"JobName": "align", "NumTasks": "6", "CPUs/Task": "1", "TimeLimit": "01:00:00",
              "MinMemoryNode": "1.50G", "Partition": "express", "Nice": "10", "Requeue": "0",
              "Features": "gsp=on", "MailType": "BEGIN,END,FAIL", "Reason": "JobHeldUser",
              "Command": str(sh.directory / "job.sh")}
    assert {name: sh.field(job, name).removeprefix("INVALID_DEPEND,") for name in wanted} == wanted
    assert sh.field(job, "TresPerNode").endswith("gpu:1")


def test_memory_that_was_meant_as_a_total_is_explained(sh):
    sh.write("job.sh", "true\n")
    refusal = sh.fails(1, "qsub -l nodes=2:ppn=2,mem=10gb job.sh")
    assert "20gb in total on 2 nodes" in refusal and "write mem=5gb" in refusal
    assert "no node in normal has 10gb; the maximum is 8000mb. Here mem is per node" in refusal


@pytest.mark.version_sensitive
@pytest.mark.parametrize("options, wanted", [
    ("-l select=1:ncpus=2+1:ncpus=4", "cpu=6,mem=3000M,node=1"),
    ("-l select=2:ncpus=2:mem=1gb", "cpu=4,mem=2G,node=1"),
    ("-l select=3:ncpus=8:mpiprocs=4:mem=1gb", "cpu=24,mem=3G,node=3"),
    ("-l select=2:ncpus=2:mem=1gb,place=scatter", "cpu=4,mem=2G,node=2"),
    ("-l select=1:ncpus=2+1:ncpus=4,place=scatter", "cpu=6,mem=3000M,node=2"),
    ("-l select=2:ncpus=2:mem=1gb,place=pack", "cpu=4,mem=2G,node=1"),
    ("-l select=5:ngpus=1:gpu_type=a100:mem=100mb", "cpu=5,mem=500M,node=2"),
    ("-l place=excl,vmem=1gb", "cpu=8,mem=1G,node=1"),
    ("-n -l pvmem=100mb", "cpu=8,mem=800M,node=1"),
    ("-l nodes=1:gsp=on+1:mig=off,pmem=1gb", "cpu=2,mem=2G,node=2"),
])
def test_what_slurm_allocates(sh, options, wanted):
    job = int(sh(f"echo 'sleep 300' | qsub {options} 2>warnings"))
    assert "no equivalent" not in sh.read("warnings")
    sh.await_state(job, "RUNNING")
    assert sh(f"squeue -h -O tres-alloc:99 -j {job}").startswith(wanted + ",")


def test_threads_days_and_scratch(sh):
    job = sh.qsub("-W block=true -o out -l select=1:ncpus=4:ompthreads=2,walltime=2:00:00:00",
                  "echo $OMP_NUM_THREADS")
    assert (sh.read("out"), sh.field(job, "TimeLimit")) == ("2\n", "2-00:00:00")
    # The lab's nodes have no disk.
    assert "--tmp=1024M" in sh.fails(1, "echo true | qsub -l jobfs=1gb")


def test_the_command_line_overrides_directives_and_they_override_sbatch_lines(sh):
    sh.write("job.sh", "#!/bin/sh\n#SBATCH -J low -t 7 --comment=kept\n"
                       "#PBS -N middle -l nodes=1:ppn=8,walltime=5:00,mem=1gb\n")
    result = sh.run("qsub -h -l nodes=2:ppn=2,pmem=100mb job.sh")
    assert "mem is ignored" in result.stderr
    job = int(result.stdout)
    assert [sh.field(job, name) for name in
            ("JobName", "TimeLimit", "Comment", "NumTasks", "MinMemoryCPU")] == [
        "middle", "00:05:00", "kept", "4", "100M"]


SCRIPT = '#PBS -o out\n#PBS -l walltime=2:00\necho "é $1 $SLURM_JOB_NAME"\n'


@pytest.mark.parametrize("content", [
    SCRIPT.encode(), f"#!/bin/bash\n{SCRIPT}".replace("\n", "\r\n").encode(),
    f"\ufeff#!/bin/bash\n{SCRIPT}".encode(), f"\n  #!/bin/sh\n{SCRIPT}".rstrip().encode(),
], ids=["no #!", "CRLF", "BOM", "blank first line"])
def test_a_script_as_people_save_it(sh, content):
    sh.write("my job.sh", content)
    job = int(sh("qsub -W block=true 'my job.sh' 'a b'"))
    assert sh.read("out") == "é a b my job.sh\n"
    assert sh.field(job, "TimeLimit") == "00:02:00"


@pytest.mark.parametrize("content, error", [
    (f"#!/bin/sh\n{SCRIPT}".encode("utf-16"), "job.sh:1: a NUL byte, so the file is UTF-16"),
    (SCRIPT.replace("\n", "\r").encode(), "job.sh:1: the lines end in CR only"),
    ("#!/bin/sh\n#PBS\u00a0-l mem=1gb\n".encode(), "job.sh:2: a no-break space"),
    ("#!/bin/sh\n\n#PBS -N café\n".encode("latin-1"), "job.sh:3: this line is not UTF-8"),
], ids=["UTF-16", "CR", "no-break space", "Latin-1"])
def test_a_script_that_would_be_misread_is_refused(sh, content, error):
    sh.write("job.sh", content)
    assert error in sh.fails(1, "qsub job.sh")
    assert sh("squeue -h") == ""


def test_the_body_of_a_script_keeps_its_bytes(sh):
    text = "a\rb\u00a0c".encode() + b"\xe9"
    sh.write("job.sh", b"# caf\xe9\n#PBS -N job # caf\xe9\nprintf '%s' '" + text + b"' >out\n")
    sh("qsub -W block=true <(cat job.sh)")
    assert (sh.directory / "out").read_bytes() == text


def test_users_text_reaches_no_shell(sh):
    nasty = "a b;$(touch pwned)`touch pwned`"
    sh("echo 'echo \"$SLURM_JOB_NAME|$A|$B|$C|$D|$KEPT|${PBS_NODEFILE-none}|$(umask)\"' >job.sh\n"
       'KEPT=yes PBS_NODEFILE=/old qsub -W block=true,umask=027 -N "$1" -o "$1" '
       "-v \"A=x=y,B='1,2',C=0,D=\" job.sh", nasty)
    assert sh.read(nasty) == f"{nasty}|x=y|1,2|0||yes|none|0027\n"
    assert not (sh.directory / "pwned").exists()


def test_sbatchline_prints_a_call_that_works_and_submits_nothing(sh):
    sh.write("job.sh", "#!/bin/sh\n#PBS -l walltime=30:00 -N 'a b'\n")
    line = sh("qsub --sbatchline -h job.sh")
    assert shlex.split(line) == ["sbatch", "--ignore-pbs", "--parsable", "--time=30", "--hold",
                                 "--job-name=a b", "job.sh"]
    assert sh("squeue -h") == ""
    assert sh.field(int(sh(line)), "TimeLimit") == "00:30:00"


def test_unsupported_requests_get_a_warning(sh):
    sh.write("job.sh", "#!/bin/sh\n#PBS -l opsys=linux,software=matlab\ntrue\n#PBS -l mem=7gb\n")
    result = sh.run("qsub -h -W stagein=a@b:c job.sh")
    for text in ("job.sh:2: Slurm has no equivalent of the resource 'opsys=linux'",
                 "software=matlab",
                 "job.sh:4: #PBS lines after the first command are ignored", "stagein"):
        assert text in result.stderr
    assert sh.field(int(result.stdout), "MinMemoryNode") is None
    assert "-q comes after the script" in sh.run("qsub -h job.sh -q express").stderr


def test_errors_go_to_stderr_and_nothing_is_submitted(sh):
    sh.write("bad.sh", "#!/bin/sh\n\n#PBS -l mem=lots\n")
    sh.write("plain.sh", "true\n")
    assert "bad.sh:3: 'lots' is not a size" in sh.fails(1, "qsub bad.sh")
    assert "missing.sh: No such file" in sh.fails(1, "qsub missing.sh")
    assert "Invalid time limit specified (1h)" in sh.fails(2, "qsub -l walltime=1h plain.sh")
    assert "-j takes oe, eo or n" in sh.fails(2, "qsub -j plain.sh </etc/passwd")
    assert "no option '-Z'" in sh.fails(2, "qsub -Z plain.sh")
    assert "lacks a job" in sh.fails(2, "qsub -W depend=afterok: plain.sh")
    assert "STDIN is empty" in sh.fails(1, "qsub")
    assert "a NUL byte" in sh.fails(1, "qsub /bin/true")
    assert "over the limit" in sh.fails(1, "yes | qsub")
    refusal = sh.fails(1, "qsub -q nowhere plain.sh")
    assert "nvalid partition" in refusal and "--partition=nowhere" in refusal
    assert sh("squeue -h") == ""


@pytest.mark.parametrize("options, files", [
    ("-o a -e b", {"a": "out\n", "b": "err\n"}),
    ("-o a -e b -j oe", {"a": "out\nerr\n"}),
    ("-o a -e b -j eo", {"b": "out\nerr\n"}),
    ("-o . -j n", {"job.o{0}": "out\n", "job.e{0}": "err\n"}),
    ("-o login:$PWD/'$PBS_JOBNAME.${PBS_JOBID}'", {"job.{0}": "out\nerr\n"}),
    ("-o 'localhost:$PBS_O_WORKDIR/out'", {"out": "out\nerr\n"}),
    ("-o a -t 1-2", {"a-1": "out\nerr\n", "a-2": "out\nerr\n"}),
])
def test_where_output_goes(sh, options, files):
    job = sh.qsub(f"-N job -W block=true {options}", "echo out; echo err >&2")
    assert {path.name: path.read_text() for path in sh.directory.iterdir()} == {
        name.format(job): text for name, text in files.items()}


def test_block_exits_with_the_jobs_status(sh):
    assert sh.run("echo 'exit $((SLURM_ARRAY_TASK_ID * 2))' | qsub -t 0-3 -W block=TRUE"
                  ).returncode == 6
    cancelled = sh.run("echo true | qsub -h -W block=true | (read id; qdel $id)\n"
                       "exit ${PIPESTATUS[1]}")
    assert cancelled.returncode == 1


def test_dependencies_take_torques_ids(sh):
    array, single = sh.qsub("-h -t 1-3"), sh.qsub("-h")
    job = sh.qsub(f"-W 'depend=afterokarray:{array}[].server,afterany:{single}.server'")
    assert sh.field(job, "Dependency") == (
        f"afterok:{array}_*(unfulfilled),afterany:{single}(unfulfilled)")


def test_options_from_slurms_wrappers(sh):
    sh("mkdir inner")
    sh("qsub -W block=true -cwd -wd inner -pe shm 3 -o out -b y 'echo $SLURM_CPUS_PER_TASK $PWD'")
    assert sh.read("out") == f"3 {sh.directory}/inner\n"
    assert sh.field(sh.qsub("-a 203012312359.30"), "StartTime") == "2030-12-31T23:59:30"


@pytest.mark.version_sensitive
def test_an_interactive_shell_leaves_the_cpus_to_its_steps(sh):
    sh.write("shell", "#!/bin/sh\nsrun printenv SLURMD_NODENAME | sort >nodes; exit 5\n", 0o755)
    result = sh.run("script -qec 'qsub -I -S ./shell -l nodes=2:ppn=2' /dev/null")
    assert result.returncode == 5, result.stdout
    assert sh.read("nodes").split() == ["n1", "n1", "n2", "n2"]


def qx(sh, line, *arguments):
    said = sh(f"mkdir -p scratch; TMPDIR=$PWD/scratch qx -m 100m {line}", *arguments)
    job = int(said.removeprefix("Submitted batch job "))
    sh(f"qwait {job}")
    return job


def test_qx_stages_files_through_scratch(sh):
    sh.write("tool", '#!/bin/sh\ncat *.fq z >"$1.out"; pwd >where.out; touch junk; exit 3\n', 0o755)
    sh("echo a >'one $x.fq'; echo b >two.fq; echo c | gzip >z.gz")
    job = qx(sh, "-p '-i=*.fq' --iz z.gz -o '*.out' tool \"$1\"", "a b;c")
    assert sorted(path.name for path in (sh.directory / str(job)).iterdir()) == [
        "a b;c.out", "where.out"]
    assert sh.read(f"{job}/a b;c.out") == "a\nb\nc\n"
    assert sh.read(f"{job}/where.out").startswith(f"{sh.directory}/scratch/")
    assert sh("ls scratch") == ""
    assert (sh.field(job, "ExitCode"), sh.field(job, "JobName")) == ("3:0", "tool")
    assert [line[:32] for line in sh.read(f"slurm-{job}.out").splitlines()] == [
        f"##### PROFILING {tag:15}:" for tag in
        ("cp_to_scratch", "compute", "cp_from_scratch", "total")]


def test_qx_loses_no_output_and_runs_nothing_without_its_input(sh):
    sh.write("file", "")
    job = qx(sh, "-o result --dir file/inside 'echo precious >result'")
    assert sh.field(job, "ExitCode") == "1:0"
    assert sh("cat scratch/*/result") == sh.read(f"qx.{job}.rescued/result") == "precious\n"
    job = qx(sh, f"-i missing touch {sh.directory}/ran")
    assert "cannot copy missing" in sh.read(f"slurm-{job}.out")
    assert not (sh.directory / "ran").exists()


def test_qx_saves_what_a_pattern_means_and_keeps_scratch_if_it_means_nothing(sh):
    job = qx(sh, "-o '*.{a,b}' -o '[!dfx]*' --dir got "
                 "'mkdir d; echo x >d/real; ln -s d/real link; touch x.a x.b f'")
    assert (sh("ls got"), sh.read("got/link"), sh("ls scratch")) == ("link\nx.a\nx.b\n", "x\n", "")
    job = qx(sh, "-i got/link -o a -o typo touch a b")
    assert sh(f"ls qx.{job}.rescued") == "a\nb\n"
    assert "there is no output typo" in sh.read(f"slurm-{job}.out")
    assert (sh.field(job, "ExitCode"), sh(f"ls {job}; ls scratch/*")) == ("1:0", "a\na\nb\nlink\n")


def test_qx_keeps_outputs_that_have_the_same_name(sh):
    qx(sh, "-o '*/out' -o one -o 'on?' --dir got 'mkdir a b; echo a >a/out; echo b >b/out; >one'")
    assert (sh("ls got"), sh("cat got/out*")) == ("one\nout\nout.~1~\n", "b\na\n")


def test_qx_saves_what_there_is_when_its_job_is_ended(sh):
    command = f"touch part {sh.directory}/began; sleep 300"
    job = sh(f"qx -m 100m -o part --dir got '{command}'").split()[-1]
    until((sh.directory / "began").exists)
    sh(f"qdel {job}; qwait {job}")
    assert sh("ls got") == "part\n"


def test_qx_gives_every_node_the_inputs_and_gathers_their_outputs(sh):
    sh("echo data >input")
    job = qx(sh, "-n 2 -i input -o 'from-*' --dir got "
                 "\"srun -N2 -n2 sh -c 'cat input >from-\\$SLURMD_NODENAME'\"")
    assert sh.read(f"slurm-{job}.out") == ""
    assert sh("cd got; grep . *") == "from-n1:data\nfrom-n2:data\n"
    assert sh("ls scratch") == ""
    job = qx(sh, "-n 2 -o result --dir input/inside touch result")
    assert sh.field(job, "ExitCode") == "1:0"
    # The lab's nodes share their scratch directory, so each rescues the file.
    assert sh(f"ls qx.{job}.rescued") == "result\nresult.~1~\n"


def test_qx_keeps_different_outputs_of_the_same_name_from_each_node(sh):
    """The lab's nodes share one scratch directory, but this file is different for each reader."""
    qx(sh, "-n 2 -o out --dir got ln -s /proc/self/environ out")
    assert sh("grep -ahzo '^SLURMD_NODENAME=.*' got/out* | sort -z | xargs -0") == (
        "SLURMD_NODENAME=n1 SLURMD_NODENAME=n2\n")


def test_qx_wait_sources_and_limits(sh):
    sh("mkdir -p extras/{a,b}; echo 'X+=a' >extras/a/load.sh; echo 'X+=b' >extras/b/load.sh")
    result = sh.run("EXTRAS=a:b QX_EXTRAS_DIR=$PWD/extras qx -w -n 2 --no-scratch "
                    "'echo $X $PWD; exit 4'")
    assert (result.returncode, result.stdout) == (4, f"ba {sh.directory}\n")
    script = sh("qx -v -q express -c 4 --sbatch='-A physics' hostname")
    assert script.splitlines()[1:8] == ["#SBATCH " + option for option in (
        "--partition=express", "--nodes=1", "--cpus-per-task=4", "--time=1:00:00", "--mem=8000m",
        "--job-name=hostname", "-A physics")]
    assert "the maximum is 8" in sh.fails(1, "qx -q cpu -c 9 hostname")
    assert "no queue 'fat'" in sh.fails(1, "qx -q fat hostname")
    assert "Permission denied" in sh.fails(1, "touch plain; qx ./plain")
    assert "name a command" in sh.fails(2, "qx -c 2")
    until(lambda: sh("squeue -h") == "")
