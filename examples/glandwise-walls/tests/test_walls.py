from glandwise_walls import glandwise_plugins

from glandwise.testing import parametrize_with_checks


@parametrize_with_checks([plugin() for plugin in glandwise_plugins()])
def test_contract(plugin, check):
    check(plugin)
