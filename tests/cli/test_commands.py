import subprocess
import sys

import pytest

from tests.samples import SAMPLES

LOG = SAMPLES / "pytorch/training-step.log"
OOMDOCTOR = [sys.executable, "-m", "oomdoctor"]


def test_json_has_the_documented_keys(cli):
    status, result, stderr = cli("diagnose", LOG, "--no-live", "--format", "json")
    assert (status, stderr, result["schema"], result["notes"]) == (0, "", 1, [])
    (failure,) = result["failures"]
    assert (failure["kind"], failure["framework"]) == ("gpu-oom", "pytorch")
    assert failure["facts"]["requested_bytes"] == 864 * 2**20
    assert failure["sources"]["requested_bytes"] == "line 12"
    assert failure["will_not_help"][0]["id"] == "tune-allocator"
    assert failure["reproduction"]["status"] == "skipped"


def test_set_overrides_the_log(cli):
    assert "Use a batch of 5, not 10" in cli("diagnose", LOG, "--no-live", "--set", "batch_size=10")[1]


def test_log_without_failure_exits_with_1(cli):
    status, result, _ = cli("diagnose", SAMPLES / "tensorflow/harmless-warning.log", "--no-live", "--format", "json")
    assert (status, result["failures"], result["notes"][0]["id"]) == (1, [], "tf-optional-workspace")


@pytest.mark.parametrize("content", [None, b"", b" \n", bytes(range(256)) * 20])
def test_invalid_input_prints_one_line_and_exits_with_2(cli, tmp_path, content):
    if content is not None:
        (tmp_path / "error.log").write_bytes(content)
    status, stdout, stderr = cli("diagnose", tmp_path / "error.log", "--no-live")
    assert (status, stdout, stderr.count("\n")) == (2, "", 1)
    assert "error.log" in stderr


def test_unknown_command_exits_with_2(cli):
    assert cli("heal")[0] == 2


def test_pipe_is_read_without_importing_a_framework():
    program = "import sys; from oomdoctor.cli import main; main(['diagnose']); print(*sys.modules, file=sys.stderr)"
    process = subprocess.run([sys.executable, "-c", program], input=LOG.read_bytes(), capture_output=True, check=True)
    assert b"Use a batch of 48" in process.stdout
    assert not {b"torch", b"tensorflow", b"numpy"} & set(process.stderr.split())


def test_closed_stdout_prints_no_error():
    with subprocess.Popen([*OOMDOCTOR, "explain"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("query", "entry"),
    [
        ("fails after the first epoch", "failure-after-an-epoch"),
        ("python crashes while compiling", "native-stack-overflow"),
        ("2 GB GPU, dies after 5 iterations", "small-card"),
        ("does the number of samples matter for my LSTM", "lstm-memory"),
        ("truncate_gradient", "truncate-gradient"),
        ("it only says Killed", "bare-kill"),
        ("cuda out of memory", "where-to-start"),
        ("still fails at batch size 1", "weights-too-large"),
        ("macbook", "mac-memory"),
        ("will multiple GPUs give me more vram", "several-cards"),
        ("batch-to-large", "batch-too-large"),
        ("no-grad", "no-grad"),
        ("can I LoRA-tune Llama-8B on a 4090", "model-size-and-gpu"),
        ("does Qwen2.5-32B run on an A100", "model-size-and-gpu"),
        ("vLLM out of memory", "vllm"),
        ("DeepSpeed", "deepspeed"),
        ("FSDP out of memory when saving checkpoint", "fsdp-full-state-dict"),
        ("No available memory for the cache blocks", "no-room-for-cache"),
    ],
)
def test_explain_ranks_expected_entry_first(cli, query, entry):
    status, result, _ = cli("explain", *query.split(), "--format", "json")
    assert (status, result["entries"][0]["id"]) == (0, entry)


def test_explain_lists_and_shows_every_entry(cli):
    listing = cli("explain")[1]
    for entry in cli("explain", "--format", "json")[1]["entries"]:
        assert entry["id"] in listing
        assert entry["explain"].split(" ")[0].strip() in cli("explain", entry["id"])[1]


def test_explain_separates_an_applications_conditional_remedies(cli):
    general, conditional = cli("explain", "comfyui")[1].split("Only in particular cases:")
    assert "Run the VAE in tiles" in general and "Run the video VAE in tiles" in conditional


def test_explain_without_results_exits_with_1(cli):
    assert cli("explain", "banana", "bread")[0] == 1
    assert cli("explain", "our-tile-server")[0] == 1
