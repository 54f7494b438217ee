"""Make a run deterministic, and hide the side effects of the sandbox from the script."""

from __future__ import annotations

import errno
import os
import random
import shutil
from typing import Any

from ...common.import_hooks import call_after_import
from .patching import make_stub, wrap_function

_UPLOAD_FUNCTIONS = (
    "create_commit",
    "create_branch",
    "create_tag",
    "upload_file",
    "upload_folder",
    "upload_large_folder",
)


def install_hooks() -> None:
    # Otherwise transformers 4 imports TensorFlow wherever it is installed, which takes seconds and 500 MB.
    os.environ.setdefault("USE_TF", "0")
    # Otherwise OpenMP's threads spin, which makes each CPU operator many times slower while a core is busy.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # Otherwise Hydra replaces every exception with exit status 1.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    random.seed(0)
    call_after_import("numpy.random", lambda module: module.seed(0))
    call_after_import("huggingface_hub.hf_api", _disable_uploads)
    for name in ("rename", "replace"):
        wrap_function(os, name, _rename_with_copy_fallback)


def _rename_with_copy_fallback(original: Any, source: Any, target: Any, **kwargs: Any) -> None:
    """Rename `source` to `target`, copying on EXDEV: overlayfs cannot rename a directory of its lower layer."""
    try:
        original(source, target, **kwargs)
    except OSError as error:
        if error.errno != errno.EXDEV or kwargs or not os.path.isdir(source):
            raise
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
        shutil.rmtree(source)


def _disable_uploads(module: Any) -> None:
    """Stub the upload functions of `module`, so that a run with network access cannot publish placeholder weights."""
    for owner in (module, module.HfApi):  # the module exports methods that are already bound
        for name in _UPLOAD_FUNCTIONS:
            setattr(owner, name, make_stub(None))
    module.create_repo = lambda repo_id, **_options: module.RepoUrl(f"{module.api.endpoint}/{repo_id}")
    module.HfApi.create_repo = staticmethod(module.create_repo)
