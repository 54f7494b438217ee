import json
import os
import subprocess
import sys

import pytest

from oomdoctor.cli import main
from oomdoctor.logs import job_discovery
from oomdoctor.services import diagnose_jobs

OOM = """\
Traceback (most recent call last):
  File "train.py", line 40, in <module>
    loss.backward()
torch.OutOfMemoryError: CUDA out of memory. Tried to allocate {}.00 MiB. GPU 0 has a total capacity of 23.64 GiB of \
which 10.50 MiB is free. Including non-PyTorch memory, this process has 23.62 GiB memory in use. Of the allocated \
memory 22.90 GiB is allocated by PyTorch, and 90.25 MiB is reserved by PyTorch but unallocated.
""".format
TIMEOUT = "[E ProcessGroupNCCL.cpp:475] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=3)\n"
STEPS = "batch_size = 64\n" + "".join(f"step {step} loss 0.5\n" for step in range(5))
MiB = 2**20


def write_files(directory, files):
    """Write `files` to `directory`, with modification times one second apart."""
    for second, (name, text) in enumerate(files.items()):
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        os.utime(path, (1e9 + second, 1e9 + second))


@pytest.fixture
def run_diagnose(capsys):
    def run_command(*arguments, output="json"):
        status = main(["diagnose", "--no-live", "--format", output, *map(str, arguments)])
        out, err = capsys.readouterr()
        return status, json.loads(out) if out and output == "json" else out, err

    return run_command


@pytest.mark.parametrize(
    "name",
    [
        "rank{}.log",
        "train_rank_{}.err",
        "20250301100000_rank{}.log",
        "2025030110000{0}_rank{0}.log",
        "log.txt.rank{}",
        "worker-{}.log.gz",
        "workerlog.{}",
        "stderr.{}",
        "rank.{}/stderr",
        "rank_{}/train.log",
        "none_x1/attempt_0/{}/stderr.log",
        "slurm-4242-{}.out",
        "slurm-4242.{}.out",
        "4242_{}_log.err",
    ],
)
def test_per_rank_files_form_one_job(tmp_path, name):
    write_files(
        tmp_path, {name.format(rank): STEPS for rank in range(3)} | {"launcher.log": "", "train.py": "", "a.pt": ""}
    )
    [job] = job_discovery.find_jobs([tmp_path])
    assert sorted(file.process_label for file in job.files) == ["", "rank 0", "rank 1", "rank 2"]


@pytest.mark.parametrize(
    "name",
    [
        "slurm-424{}.out",
        "slurm-4242_{}.out",
        "job-{}.log",
        "{}.log",
        "other-process-{}.log",
        "train.o424{}",
        "train-2025-03-1{}.log",
        "424{}.log",
        "run{}/stderr.log",
        "run{}/rank0.log",
        "exp{}_rank0.log",
        "run/attempt_{}/0/stderr.log",
    ],
)
def test_separate_jobs_are_not_merged(tmp_path, name):
    write_files(tmp_path, {name.format(number): f"[rank0]: {STEPS}" for number in range(3)})
    assert len(job_discovery.find_jobs([tmp_path])) == 3


@pytest.mark.parametrize(
    "names",
    [
        ("a.out", "a.err"),
        ("a.o42", "a.e42"),
        ("stdout.log", "stderr.log"),
        ("out.txt", "error.log"),
        ("a.log", "dmesg"),
    ],
)
def test_files_of_one_process_are_one_job(tmp_path, names):
    write_files(tmp_path, dict.fromkeys(names, STEPS))
    assert [len(job.files) for job in job_discovery.find_jobs([tmp_path])] == [2]


def test_lora_rank_is_not_a_process_rank(tmp_path):
    write_files(tmp_path, {"lora-rank8.log": STEPS, "lora-rank16.log": STEPS})
    assert len(job_discovery.find_jobs([tmp_path])) == 2


def test_files_with_disjoint_ranks_form_one_job(tmp_path):
    write_files(tmp_path, {"gpu17.log": "[rank0]: a\n[rank1]: a\n", "gpu18.log": "[rank2]: a\n[rank3]: a\n"})
    assert len(job_discovery.find_jobs([tmp_path])) == 1


def test_numbered_files_with_peer_errors_form_one_job(tmp_path):
    write_files(tmp_path, {"train_0.log": TIMEOUT, "train_1.log": OOM(512), "train_2.log": TIMEOUT})
    [job] = job_discovery.find_jobs([tmp_path])
    assert [file.process_label for file in job.files] == ["rank 0", "rank 1", "rank 2"]
    write_files(tmp_path, {"train_2.log": OOM(512)})
    assert len(job_discovery.find_jobs([tmp_path])) == 3


def test_first_rank_is_reported_and_others_are_merged(tmp_path, run_diagnose):
    files = {"rank2.err": OOM(512), "rank1.err": OOM(256), "rank0.err": TIMEOUT, "rank3.err": "", "rank2.out": STEPS}
    write_files(tmp_path, files)
    status, result, err = run_diagnose(tmp_path)
    [failure] = result["failures"]
    expected = {"first_rank": "rank 2", "failed_ranks": 2, "requested_bytes": 512 * MiB, "peer_errors": True}
    assert (status, err) == (0, "")
    assert expected.items() <= failure["facts"].items()
    assert (failure["sources"]["requested_bytes"], failure["sources"]["batch_size"]) == ("line 4", "rank2.out:1")
    assert "rank2.err" in json.dumps(failure["details"])
    assert run_diagnose(*tmp_path.iterdir())[1] == result


def test_timestamps_override_modification_times(tmp_path, run_diagnose):
    stamp = "2025-03-01 10:00:0{} INFO computing\n".format
    write_files(tmp_path, {"rank0.log": stamp(9) + OOM(256), "rank1.log": stamp(1) + OOM(512)})
    assert run_diagnose(tmp_path)[1]["failures"][0]["facts"]["first_rank"] == "rank 1"


def test_launcher_report_overrides_modification_times(tmp_path, run_diagnose):
    blame = "failed (exitcode: 1) local_rank: 1 (pid: 7) of binary: python\n"
    write_files(tmp_path, {"rank0.log": OOM(256), "rank1.log": OOM(512), "torchrun.log": blame})
    assert run_diagnose(tmp_path)[1]["failures"][0]["facts"]["first_rank"] == "rank 1"


def test_killed_rank_is_detected_from_launcher_log(tmp_path, run_diagnose):
    kill = "slurmstepd: error: Detected 1 oom_kill event in StepId=4242.0. Some of the step tasks have been OOM Killed."
    write_files(tmp_path, {"logs/4242-0.out": STEPS + TIMEOUT, "logs/4242-1.out": STEPS, "slurm-4242.out": kill})
    [failure] = run_diagnose(tmp_path)[1]["failures"]
    assert failure["kind"] == "host-oom"
    assert "slurm-4242.out" in json.dumps(failure["details"])


def test_ray_session_forms_one_job(tmp_path, run_diagnose):
    worker = "worker-" + "ab12" * 14 + "-01000000-{}.err"
    write_files(
        tmp_path, {worker.format(71): OOM(512), worker.format(72): OOM(256), "raylet.out": "up", "gcs.out": "up"}
    )
    [failure] = run_diagnose(tmp_path)[1]["failures"]
    assert failure["facts"]["first_rank"] == "worker pid=71"


def test_timeouts_alone_are_not_a_failure(tmp_path, run_diagnose):
    write_files(tmp_path, {"rank0.log": TIMEOUT, "rank1.log": TIMEOUT})
    status, result, _ = run_diagnose(tmp_path)
    assert (status, result["failures"]) == (1, [])


def test_unreadable_file_is_reported_and_others_are_read(tmp_path, run_diagnose):
    write_files(tmp_path, {"rank0.log": bytes(range(256)), "rank1.log": OOM(512)})
    status, _, err = run_diagnose(tmp_path)
    assert status == 0
    assert "rank0.log is a binary file" in err


@pytest.fixture
def sweep_directory(tmp_path):
    files = {"a.log": "MemoryError\n", "b.log": OOM(512), "c.log": OOM(512), "d.log": STEPS, "e.log": bytes(99)}
    write_files(tmp_path, files)
    return tmp_path


@pytest.mark.parametrize("jobs_per_process", [1, 100])
def test_many_jobs_as_json(sweep_directory, run_diagnose, monkeypatch, jobs_per_process):
    monkeypatch.setattr(diagnose_jobs, "JOBS_PER_PROCESS", jobs_per_process)
    monkeypatch.chdir(sweep_directory)
    status, result, err = run_diagnose(".", "gone.log", "--set", "batch_size=8")
    assert (status, err, result["schema"]) == (0, "", 1)
    assert [(failure["job"], failure["kind"]) for failure in result["failures"]] == [
        ("b.log", "gpu-oom"),
        ("c.log", "gpu-oom"),
        ("a.log", "host-oom"),
    ]
    assert [job["status"] for job in result["jobs"]] == [*["failed"] * 3, "no-failure", *["unreadable"] * 2]
    alone = run_diagnose("b.log", "--set", "batch_size=8")[1]["failures"][0]
    assert result["failures"][0]["remedies"] == alone["remedies"]


@pytest.mark.parametrize("output", ["text", "markdown"])
def test_many_jobs_as_a_table(sweep_directory, run_diagnose, monkeypatch, output):
    monkeypatch.chdir(sweep_directory)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    _, out, err = run_diagnose(".", output=output)
    assert "3 of 5 jobs failed" in out
    assert out.index("b.log") < out.index("a.log") < out.index("d.log") < out.index("e.log is a binary file")
    assert "5 of 5 jobs" in err


def test_single_failed_job_gets_full_report(sweep_directory, run_diagnose):
    assert "512 MiB" in run_diagnose(sweep_directory / "b.log", sweep_directory / "d.log", output="text")[1]


def test_directory_without_usable_logs_is_an_error(tmp_path, run_diagnose, monkeypatch):
    assert run_diagnose(tmp_path)[0] == 2
    write_files(tmp_path, {"a.log": "", "b.log": ""})
    assert run_diagnose(tmp_path)[0] == 2
    write_files(tmp_path, {"a.log": STEPS})
    assert run_diagnose(tmp_path)[0] == 1
    monkeypatch.setattr(job_discovery, "MAX_FILES", 1)
    assert "more than 1 logs" in run_diagnose(tmp_path)[2]


TRAIN = """\
import torch, torch.distributed as dist
dist.init_process_group("gloo")
dist.barrier()
rows = 2**50 if dist.get_rank() == 1 else 4
dist.all_reduce(torch.empty(rows).sum())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="PyTorch's TCPStore crashes under Wine")
def test_real_torchrun_job_is_diagnosed(tmp_path, run_diagnose):
    pytest.importorskip("torch")
    write_files(tmp_path, {"train.py": TRAIN})
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    with (tmp_path / "interleaved").open("wb") as output:
        arguments = ["--nproc-per-node", "3", "--log-dir", "logs", "--tee", "3", "train.py"]
        assert subprocess.run([*torchrun, *arguments], cwd=tmp_path, stdout=output, stderr=output).returncode
    for logs in ("interleaved", "logs"):
        [failure] = run_diagnose(tmp_path / logs)[1]["failures"]
        assert failure["kind"] == "host-oom"
        expected = {"first_rank": "rank 1", "requested_bytes": 2**52, "user_frame": "train.py:5"}
        assert expected.items() <= failure["facts"].items()
