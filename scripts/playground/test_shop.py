from shop import Sale, mean, revenue_by_region


def test_mean():
    assert mean([2, 4, 6]) == 4


def test_revenue_by_region():
    sales = [Sale("North", "Assam", 2, 5.0), Sale("South", "Sencha", 1, 8.0), Sale("North", "Sencha", 1, 8.0)]
    assert revenue_by_region(sales) == {"North": 18.0, "South": 8.0}
