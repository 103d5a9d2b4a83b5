"""Operators that depart from their references or take short cuts, worked from the formulas.

Each is plain NumPy in float64, with exact filters and hard choices, and shares no code with hdrjax.
It takes a small linear image in cd/m².
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator, cg

XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def luminance(rgb):
    return rgb @ XYZ[1]


def geometric_mean(light):
    return np.exp(np.log(light).mean())


def coloured(rgb, display):
    return rgb * (display / luminance(rgb))[..., None]


def encoded(linear):
    return linear.clip(0, 1) ** (1 / 2.2)


def stretched(values, low, high):
    return ((values - low) / (high - low)).clip(0, 1)


def mirrored_gaussian(size, sigma):
    """The matrix that blurs a line."""
    places = np.arange(-20 * size, 21 * size)
    weights = np.exp(-0.5 * ((places - np.arange(size)[:, None]) / sigma) ** 2)
    source = np.minimum(places % (2 * size), (-1 - places) % (2 * size))
    return weights @ np.eye(size)[source] / weights.sum(1, keepdims=True)


def blur(plane, sigma):
    down, across = (mirrored_gaussian(size, sigma) for size in plane.shape)
    return down @ plane @ across.T


def at_first_failure(blurs, fails):
    index = np.argmax([*fails, np.ones_like(fails[0])], 0)
    return np.take_along_axis(np.array(blurs), index[None], 0)[0]


def ashikhmin(rgb, scales=10):
    def capacity(x):
        pieces = [x / 0.0014, 2.4483 + np.log(x / 0.0034) / 0.4027, 16.5630 + (x - 1) / 0.4027]
        brightest = 32.0693 + np.log(x / 7.2444) / 0.0556
        return np.select([x < 0.0034, x < 1, x < 7.2444], pieces, brightest)

    light = luminance(rgb)
    blurs = [blur(light, s) for s in range(1, scales + 1)]
    fails = [abs(1 - blur(light, 2 * s) / blurs[s - 1]) >= 0.5 for s in range(1, scales)]
    adapted = at_first_failure(blurs, fails)
    # Quantiles stand for the paper's extremes, which one pixel could move.
    black, white = np.quantile(light, [0.005, 0.9995], method="closest_observation")
    mapped = stretched(capacity(adapted), capacity(black), capacity(white))
    return encoded(coloured(rgb, light * mapped / adapted))


def drago(rgb):
    x = luminance(rgb) / geometric_mean(luminance(rgb))
    base = 2 + 8 * (x / x.max()) ** (np.log(0.85) / np.log(0.5))
    linear = coloured(rgb, np.log(1 + x) / np.log(base) / np.log10(1 + x.max()))
    exponent = 0.9 / 2.2
    # The straight part is the tangent that passes through 0.
    start = (0.099 / (1.099 * (1 - exponent))) ** (1 / exponent)
    slope = 1.099 * exponent * start ** (exponent - 1)
    return np.where(linear <= start, slope * linear, 1.099 * linear**exponent - 0.099).clip(0, 1)


def ferradans(rgb, surround=0.2):
    sigma = surround * min(rgb.shape[:2])
    weights = np.kron(*(mirrored_gaussian(size, sigma) for size in rgb.shape[:2]))

    def adapt(values, weber):
        middle = np.sqrt(values.mean() * np.median(values))
        half = middle * 10 ** (1.9 - 0.37 * (np.log10(middle) + 4 + 2))
        lower = 100 / weber * np.log10((values + half / 10**1.2) / (100 * half + half / 10**1.2))
        upper = np.maximum(values, 100 * half) ** 0.74
        response = upper / (upper + half**0.74) + np.minimum(lower, 0)
        return stretched(response, response.min(), response.max())

    def contrast(u):
        d = u[:, None] - u
        square = d * d
        sigmoid = d * (3.7891 + square * (-11.013 + square * (15.836 - 7.7456 * square)))
        mean = (weights * sigmoid).sum(1).clip(-1, 1)
        return mean / abs(mean).max()

    channels = rgb.reshape(-1, 3).T
    u = first = np.array([adapt(*both) for both in zip(channels, (1.85, 1.85, 8.7), strict=True)])
    change, pull = 1, 255 / 253
    while change > 0.01:
        force = first + np.array([*map(contrast, u)]) / 2 + pull * first.mean(1, keepdims=True)
        new = ((u + 0.2 * force) / (1 + 0.2 * (1 + pull))).clip(0, 1)
        u, change = new, abs(new - u).mean(1).sum()
    return stretched(u.T, u.min(1), u.max(1)).reshape(rgb.shape)


def kuang(rgb):
    cat02 = np.array(
        [[0.7328, 0.4296, -0.1624], [-0.7036, 1.6975, 0.0061], [0.003, 0.0136, 0.9834]]
    )
    hpe = np.array([[0.38971, 0.68898, -0.07868], [-0.22981, 1.1834, 0.04641], [0, 0, 1]])
    lms = np.array([[0.4002, 0.7075, -0.0807], [-0.228, 1.15, 0.0612], [0, 0, 0.9184]])
    opponent = np.array([[0.4, 0.4, 0.2], [4.455, -4.851, 0.396], [0.8056, 0.3572, -1.1628]])
    (height, width, _), undo = rgb.shape, np.linalg.solve
    places = np.indices((height, width)).reshape(2, -1, 1)
    distance = ((places - places.swapaxes(1, 2)) ** 2).sum(0) / (0.02 * min(height, width)) ** 2

    def bilateral(logs):
        weights = np.exp(-0.5 * (distance + ((logs[:, None] - logs) / 0.35) ** 2))
        return weights @ logs / weights.sum(1)

    def level_factor(adapting):
        k = 1 / (5 * adapting + 1)
        return 0.2 * k**4 * 5 * adapting + 0.1 * (1 - k**4) ** 2 * np.cbrt(5 * adapting)

    def respond(x):
        return 400 * x**0.75 / (27.13 + x**0.75)

    xyz = XYZ @ rgb.reshape(-1, 3).T * (20000 / luminance(rgb).max())
    base = 10 ** np.array([*map(bilateral, np.log10(xyz))])
    white = np.array([blur(x.reshape(height, width), max(height, width) / 2).ravel() for x in xyz])
    adapting = 0.2 * white[1]
    degree = 0.3 * (1 - np.exp(-(adapting + 42) / 92) / 3.6)
    d65 = cat02 @ [[95.05], [100], [108.9]]
    adapted = undo(cat02, (d65 * degree / (cat02 @ white) + 1 - degree) * (cat02 @ base))
    cones = respond(level_factor(adapting) * (hpe @ adapted) / white[1]) + 0.1
    scotopic, signal = 5 * adapting / 2.26, adapted[1] / white[1].max()
    j = 1e-5 / (scotopic + 1e-5)
    rod_factor = 3800 * j**2 * scotopic + 0.2 * (1 - j**2) ** 4 * scotopic ** (1 / 6)
    pigment = 0.5 / (1 + 0.3 * (scotopic * signal) ** 0.3) + 0.5 / (1 + 5 * scotopic)
    toned = undo(hpe, cones + 3.05 * pigment * respond(rod_factor * signal) + 0.3)
    factor = level_factor(0.2 * base[1])
    ipt = opponent @ (lms @ (toned * (xyz / base) ** (factor + 0.8) ** 0.25)) ** 0.43
    c = np.hypot(*ipt[1:])
    ipt[1:] *= (factor + 1) ** 0.2 * (1.29 * c**2 - 0.27 * c + 0.42) / (c**2 - 0.31 * c + 0.42)
    linear = undo(XYZ, undo(lms, undo(opponent, ipt) ** (1 / 0.43))).T.reshape(rgb.shape)
    return encoded(stretched(linear, *np.percentile(linear, [1, 99])))


def mai(rgb):
    counts, edges = np.histogram(np.log10(luminance(rgb)), 150, (-6, 9))
    rises = np.cbrt(counts) / np.cbrt(counts).sum()
    return np.interp(np.log10(rgb), edges, [0, *np.cumsum(rises)])


def mantiuk06(rgb):
    def halving(size):
        cells = size // 2
        return np.eye(size).repeat(cells, 0).reshape(cells, size, size).mean(1)

    logs = np.log10(luminance(rgb))
    down, across = map(np.eye, logs.shape)
    contrasts, areas = [], []
    while min(len(down), len(across)) >= 3:
        for pair in ((np.diff(down, axis=0), across), (down, np.diff(across, axis=0))):
            contrasts.append(sparse.kron(*map(sparse.csr_array, pair), "csr"))
            areas += [logs.size / (len(down) * len(across))] * contrasts[-1].shape[0]
        down, across = (halving(len(means)) @ means for means in (down, across))
    contrasts = sparse.vstack(contrasts)
    weber = [0, 0.01]
    while len(weber) < 107:
        weber.append(weber[-1] + 0.0928 * weber[-1] ** 1.08 + 0.0046 * weber[-1] ** -0.183)
    given = contrasts @ logs.ravel()
    response = np.interp(10 ** abs(given) - 1, weber, range(107))
    wanted = np.log10(1 + np.interp(0.1 * response, range(107), weber))
    weighted = contrasts.T * (np.array(areas) * np.maximum(wanted, 1e-3) ** -0.537756)
    matrix = aslinearoperator(weighted) @ aslinearoperator(contrasts)
    solved = cg(matrix, weighted @ (np.sign(given) * wanted))[0].reshape(logs.shape)
    low, high = np.quantile(solved, [0.001, 0.999], method="closest_observation")
    display = 10 ** (2.3 * (solved - high) / (high - low))
    return encoded((rgb / luminance(rgb)[..., None]) ** 0.8 * display[..., None])


def reinhard_local(rgb):
    x, sizes = 0.18 * luminance(rgb) / geometric_mean(luminance(rgb)), 1.6 ** np.arange(8)
    # The paper's kernel is exp(-r² / (alpha s)²), with alpha = 1 / (2 sqrt 2).
    v = [blur(x, size / (2 * np.sqrt(2)) / np.sqrt(2)) for size in sizes]
    fails = [abs(v[i] - v[i + 1]) / (2**8 * 0.18 / sizes[i] ** 2 + v[i]) > 0.05 for i in range(7)]
    return encoded(coloured(rgb, x / (1 + at_first_failure(v, fails))))


def tumblin(rgb):
    world, display = geometric_mean(luminance(rgb)), 20
    of_world, of_display = (
        2.655 if x > 100 else 1.855 + 0.4 * np.log10(x + 2.3e-5) for x in (world, display)
    )
    factor = np.sqrt(100) ** (of_world / (1.855 + 0.4 * np.log10(display)) - 1)
    shown = factor * display * (luminance(rgb) / world) ** (of_world / of_display)
    return encoded(coloured(rgb, shown / 100))
