"""Draws the bar chart of docs/performance.md."""

from collections.abc import Mapping
from html import escape

LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT, TOP = 280, 400, 28, 44


def bar_chart(title: str, ours: Mapping[str, float], peers: Mapping[str, float]) -> str:
    """An SVG picture with a bar for each figure, longest first, and the peers' in grey."""
    bars = sorted({**ours, **peers}.items(), key=lambda bar: -bar[1])
    width, height = LABEL_WIDTH + BAR_WIDTH + 70, TOP + ROW_HEIGHT * len(bars) + 12
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" '
        'font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">',
        f"<title>{escape(title)}</title>",
        f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>',
        f'<text x="16" y="26" font-weight="600">{escape(title)}</text>',
    ]
    for row, (name, value) in enumerate(bars):
        y, length = TOP + row * ROW_HEIGHT, BAR_WIDTH * value / bars[0][1]
        colour = "#8c959f" if name in peers else "#0969da"
        parts += [
            f'<text x="{LABEL_WIDTH - 8}" y="{y + 15}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LABEL_WIDTH}" y="{y}" width="{length:.1f}" height="20" fill="{colour}"/>',
            f'<text x="{LABEL_WIDTH + length + 6:.1f}" y="{y + 15}">{value:,.0f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
