from typing import Annotated

from dacli.cli import options as o
from dacli.cli.console import emit
from dacli.errors import UsageError

SHELLS = "bash", "zsh", "fish"


def completion(shell: Annotated[str, o.argument("SHELL", "bash, zsh or fish.")]) -> None:
    """Print a shell's script for Tab completion.

    It completes commands, flags, method names, settings and paths. Save it where the shell looks,
    or `source` it from ~/.bashrc, or from ~/.zshrc after compinit.

    \b
    Example:
      dacli completion bash > ~/.dacli.bash && echo 'source ~/.dacli.bash' >> ~/.bashrc
      dacli completion fish > ~/.config/fish/completions/dacli.fish
    """
    from dacli.cli.completion.script import script

    if shell not in SHELLS:
        raise UsageError(f"SHELL is one of {', '.join(SHELLS)}, not {shell!r}.")
    emit(script(shell))
