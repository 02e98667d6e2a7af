"""For the instructor's server only. Formgrader opens in a frame, which a hub forbids by default."""

c = get_config()
c.ServerApp.tornado_settings = {"headers": {"Content-Security-Policy": "frame-ancestors 'self'"}}
