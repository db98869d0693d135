"""Notebook 04."""

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from hamnet import features
from hamnet.features import color, shape, texture
from hamnet.output import plots
from hamnet.study import record

from .sliders import explore


def draw_examples(images: dict[str, np.ndarray]) -> None:
    figure = plots.gallery(list(images.values()), list(images), columns=7, size=1.25)
    record.figure("04_sets", figure, "Six kinds of waste, three textures and five shapes.")


def draw_channels(image: np.ndarray) -> None:
    channels = {
        name: color.convert(image, space)[..., i]
        for space, names in color.SPACES.items()
        for i, name in enumerate(names)
    }
    figure = plots.gallery([image, *channels.values()], ["colour", *channels], columns=5)
    figure.axes[1 + list(channels).index("hue")].images[0].set_cmap("hsv")  # it runs in a circle
    record.figure(
        "04_colour_spaces", figure, "A cup of coffee and its channels in RGB, HSV and YCbCr."
    )


def explore_cooccurrence(images: dict[str, np.ndarray]) -> None:
    tiles = features.prepare(np.array(list(images.values())))

    def draw(distance: int, angle: int) -> Figure:
        counts = texture.cooccurrence(tiles // 16, distance, angle, levels=16)
        figure, axes = plt.subplots(2, len(tiles), figsize=(8, 4.6), squeeze=False)
        for (above, below), name, tile, matrix in zip(axes.T, images, tiles, counts, strict=True):
            plots.show_image(above, tile, name)
            shares = 100 * matrix / matrix.sum()
            shown = below.imshow(shares, cmap="viridis_r", norm=LogNorm(0.03, 30))
            title = f"contrast {texture.haralick(matrix[None])[0, 1]:.1f}"
            below.set(xlabel="neighbour's level j", ylabel="level i", title=title)
            below.set(xticks=range(0, 16, 5), yticks=range(0, 16, 5))
        key = figure.colorbar(shown, ax=axes[1], label="share of pairs (%)", format="{x:g}")
        key.minorticks_off()  # they are slow to draw
        return figure

    alt = "Tiles of brick, grass and gravel above their co-occurrence matrices."
    angles = list(texture.DIRECTIONS)
    explore("04_cooccurrence", draw, alt, distance=([1, 2, 4, 8], 1), angle=(angles, 0))


def draw_outlines(images: dict[str, np.ndarray]) -> None:
    stack = np.array(list(images.values()))
    figure = plots.gallery(stack, list(images), size=1.8)
    for ax, name, mask in zip(figure.axes, images, shape.silhouettes(stack), strict=True):
        corners = shape.polygon(mask) - (1 + 1j)  # the mask has a margin of one pixel
        loop = np.append(corners, corners[0])
        ax.plot(loop.real, loop.imag, "o-", color=plots.RED)
        ax.set_title(f"{name}: {len(corners)} corners")
    record.figure(
        "04_outlines", figure, "Five shapes, each with the polygon that was found for it."
    )
