import unittest

from prices import discounted


class Rounding(unittest.TestCase):
    def test_a_discount_is_rounded_down_to_whole_cents(self) -> None:
        assert discounted(999, 10) == 900
