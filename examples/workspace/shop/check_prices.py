import unittest

from prices import discounted


class Discounts(unittest.TestCase):
    def test_a_discount_lowers_the_price(self) -> None:
        assert discounted(1000, 10) == 900
