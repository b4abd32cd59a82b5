"""Jobs, their digests, and where their results are kept. It knows neither speech nor templates."""
