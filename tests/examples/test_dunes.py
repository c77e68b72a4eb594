"""Terrain of float32 noise. Its last bits differ between processors, so it has a tolerance."""

import numpy as np


def dunes(seed):
    phases = np.float32([seed * n % 628 for n in range(1, 9)]) / 100

    def generate(cx, cz):
        z, x = np.mgrid[cz * 16 : cz * 16 + 16, cx * 16 : cx * 16 + 16].astype(np.float32)
        height = np.zeros((16, 16), np.float32)
        for octave, (a, b) in enumerate(phases.reshape(4, 2)):
            wave = np.sin(x * 2**octave / 57 + a) * np.cos(z * 2**octave / 43 + b)
            height += np.tanh(1.5 * wave) * np.exp(np.float32(-0.7 * octave))
        return {"height": 64 + 20 * height}

    return generate


def test_dunes(goldenhash):
    goldenhash.check_world(dunes, name="dunes", axes="zx", atol=1e-4)
