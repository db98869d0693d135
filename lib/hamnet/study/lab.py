"""A Jupyter server extension, which installing hamnet switches on.

A slider belongs to a running kernel, so a notebook that was saved with one would reopen with an
error in its place. This saves the course's figures without their controls, and touches no other
output.

The committed notebooks name no version of Python. JupyterLab would fill in the kernel's, and show
an untouched notebook as changed. So this fills it in as the file is opened, in
notebooks that carry hamnet's mark and in no others.

An upload widget sends its file as one WebSocket message, and Tornado closes the connection on a
message above 10 MiB. This raises that limit to the server's limit for HTTP uploads.
"""

from inspect import iscoroutinefunction
from typing import Any

OURS = "hamnet"  # marks a notebook of the study, in its metadata
CONTROLS_KEY = "hamnet-controls"  # in the metadata of an output that holds a figure's controls


def keep_only_stills(notebook: dict) -> None:
    """Remove each output that has `CONTROLS_KEY` in its metadata."""
    for cell in notebook.get("cells", []):
        if "outputs" in cell:
            cell["outputs"] = [
                output
                for output in cell["outputs"]
                if CONTROLS_KEY not in output.get("metadata", {})
            ]


def _before_saving(model: dict, **_: Any) -> None:
    if model["type"] == "notebook":
        keep_only_stills(model.get("content") or {})


def _after_opening(model: dict) -> dict:
    metadata = (
        model["content"]["metadata"] if model["type"] == "notebook" and model["content"] else {}
    )
    if OURS in metadata and metadata.get("language_info") == {"name": "python"}:
        from ipykernel.ipkernel import IPythonKernel

        metadata["language_info"] = IPythonKernel.language_info
    return model


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    files, get = server.contents_manager, server.contents_manager.get

    async def opening(*arguments: Any, **options: Any) -> dict:
        return _after_opening(await get(*arguments, **options))

    server.web_app.settings.setdefault("websocket_max_message_size", server.max_body_size)
    files.register_pre_save_hook(_before_saving)
    if iscoroutinefunction(get):  # there is no hook for opening
        files.get = opening
