"""One look for every figure and table. matplotlib is slow to load, so it waits for its use."""

import base64
import io
import sys
import tomllib
import warnings
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DOTS_PER_INCH = 150

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, GREY, BLACK = "#56B4E9", "#999999", "#222222"

COLOURS: dict[str, str] = tomllib.loads(Path(__file__).with_name("colours.toml").read_text("utf-8"))


def apply_style() -> None:
    import matplotlib as mpl

    mpl.rcParams.update(figure_settings())
    # Three decimals also keep a processor's last digits out of what nbval compares.
    pd.set_option("display.float_format", lambda value: f"{round(value, 3) + 0.0:.3f}")
    pd.set_option("display.max_rows", 100, "display.max_columns", 30, "display.max_colwidth", 120)
    pd.set_option("display.width", 200)
    # Libraries that import tqdm.auto complain on the page if Jupyter's widgets are absent.
    warnings.filterwarnings("ignore", message="IProgress not found")


def png_of(figure: "Figure", *, crop: bool = True) -> str:
    """Close the figure, and give it in base 64. A palette makes it a third of the size."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    if figure.canvas.manager:  # pyplot made it, and holds on to it
        sys.modules["matplotlib.pyplot"].close(figure)
    if crop:
        raw, fast = io.BytesIO(), {"compress_level": 0}
        figure.savefig(raw, format="png", dpi=_DOTS_PER_INCH, bbox_inches="tight", pil_kwargs=fast)
        image = Image.open(raw).convert("RGB")
    else:  # `savefig` would draw it twice
        figure.set_dpi(_DOTS_PER_INCH)
        pixels, size = FigureCanvasAgg(figure).print_to_buffer()
        image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE).save(packed := io.BytesIO(), "png")
    return base64.b64encode(packed.getvalue()).decode()


@cache
def figure_settings() -> Any:
    """Those of matplotlib that differ from its defaults."""
    from matplotlib import font_manager, rc_params_from_file

    font_manager.fontManager.addfont(japanese_font())
    own = Path(__file__).with_suffix(".mplstyle")
    return dict(rc_params_from_file(own, use_default_template=False))


def japanese_font() -> Path:
    """Importing its package would make it the font of all text, so only its file is taken."""
    package = find_spec("matplotlib_fontja")
    assert package is not None and package.origin is not None
    return Path(package.origin).parent / "fonts" / "ipaexg.ttf"
