"""Makes the tutorial's notebook: python docs/make_notebook.py > examples/tutorial.ipynb"""

import re
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

TUTORIAL = Path(__file__).with_name("tutorial.md")
INSTRUCTIONS = "Run each cell with Shift-Enter. Tab completes a name, and Shift-Tab describes it. "


def notebook() -> str:
    text = TUTORIAL.read_text("utf-8")
    text = re.sub(r"Save any block.*?`examples/`\.\s", INSTRUCTIONS, text, flags=re.DOTALL)
    text = text.replace("`--seed 1`", "a first line of `:seed 1`")
    # The cells draw their own pictures, and the notebook lives in examples/.
    text = re.sub(r"^!\[.*\n", "", text, flags=re.MULTILINE)
    text = re.sub(r"\]\((?!\.\./)", "](../docs/", text).replace("](../examples/", "](")
    parts = re.split(r"^```ppl\n(.*?)^```\n", text, flags=re.MULTILINE | re.DOTALL)
    cells = [
        (new_code_cell if place % 2 else new_markdown_cell)(part.strip(), id=f"cell-{place}")
        for place, part in enumerate(parts)
    ]
    kernel = {"name": "ppl", "display_name": "ppl", "language": "ppl"}
    return nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": kernel}))


if __name__ == "__main__":
    print(notebook())
