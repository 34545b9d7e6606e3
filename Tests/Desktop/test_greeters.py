"""Logging in at greetd, LightDM, SDDM and GDM."""

from cases import EveryHost, HostThatNeedsEnter
from greeters import GDMGreeter, LightDMGreeter, SDDMGreeter, Tuigreet


class TestGreetd(Tuigreet, HostThatNeedsEnter):
    pass


class TestLightDM(LightDMGreeter, HostThatNeedsEnter):
    pass


class TestSDDM(SDDMGreeter, HostThatNeedsEnter):
    pass


class TestGDM(GDMGreeter, EveryHost):
    pass
