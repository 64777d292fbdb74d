"""xarray: monthly anomalies of a gridded series, and their covariance with a regional index."""

import numpy as np
import xarray as xr

rng, total = np.random.default_rng(0), 0.0
latitudes = np.linspace(-89.5, 89.5, 180)
months = {"month": ("time", np.arange(480) % 12), "lat": latitudes}
field = xr.DataArray(rng.random((480, 180, 360)), months, ("time", "lat", "lon"))
weights = np.cos(np.deg2rad(field.lat))
anomalies = field.groupby("month") - field.groupby("month").mean(skipna=False)
for west in range(0, 360, 60):
    index = anomalies.isel(lon=slice(west, west + 60)).weighted(weights).mean(("lat", "lon"))
    total += float(((anomalies * index).mean("time", skipna=False) ** 2).sum())
print(total)
