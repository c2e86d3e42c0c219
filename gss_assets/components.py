"""Where `dg` finds this package's components."""

from gss_assets.orchestration.component import EstateComponent

__all__ = ["EstateComponent"]
