import pytest

from es_simhash import compare


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("-1.5%", "+15%"),
        ("-1.5", "1.5"),
        ("1.5", "15"),
        (".5", "5"),
        ("-.5", ".5"),
        ("-$5", "$5"),
        ("1 5", "15"),
        ("1,5", "15"),
        ("from 12 to 35", "from 35 to 12"),
        ("12", "12 12"),
        ("none", "0"),
        ("增长-3%", "增长3%"),
        ("5万元", "5亿元"),
        ("十二座", "十三座"),
        ("第一季度", "第二季度"),
        ("零点五", "零五"),
        ("负三度", "三度"),
        ("<td>1</td><td>2</td>", "<td>12</td>"),
    ],
)
def test_figures_that_differ(a, b):
    assert compare(f"Result: {a} in all", f"Result: {b} in all").figures_differ


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("1,000,000", "1000000"),
        ("1,000万", "1000万"),
        ("+5", "5"),
        ("−１．５", "-1.5"),
        ("1986-87", "1986/87"),
        ("5%-10%", "5% to 10%"),
        ("COVID-19", "COVID 19"),
        ("ends in 5.", "ends in 5"),
        ("no.5", "no 5"),
        ("三萬", "三万"),
        ("一些人", "有些人"),
        ('<p id="7">12</p>', "&#49;2"),
    ],
)
def test_figures_that_are_the_same(a, b):
    assert not compare(f"Result: {a} in all", f"Result: {b} in all").figures_differ
