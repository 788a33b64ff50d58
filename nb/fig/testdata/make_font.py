"""Writes a font whose one letter, 風, is a filled square."""

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

pen = TTGlyphPen(None)
pen.moveTo((0, 0))
for corner in ((0, 800), (800, 800), (800, 0)):
    pen.lineTo(corner)
pen.closePath()

builder = FontBuilder(1000)
builder.setupGlyphOrder([".notdef", "square"])
builder.setupCharacterMap({ord("風"): "square"})
builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
builder.setupHorizontalMetrics({".notdef": (1000, 0), "square": (1000, 0)})
builder.setupHorizontalHeader(ascent=800, descent=-200)
builder.setupNameTable({"familyName": "Square", "styleName": "Regular"})
builder.setupOS2()
builder.setupPost()
builder.save("square.ttf")
