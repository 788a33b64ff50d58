package workaround

var StockDotGradient = stockDotGradient
