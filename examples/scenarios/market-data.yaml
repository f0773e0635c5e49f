# One market-data feed goes to eight strategies, which send orders to a gateway. A slow logger reads
# the feed too, and keeps only the newest quotes when it falls behind.
duration: 6s

topics:
  quotes: {size: 64, rate: 2k, from: feed, to: [strategy, logger], deadline: 1ms, reliability: best_effort, depth: 64}
  book:   {size: 16KiB, rate: 10, from: feed, to: strategy}
  orders: {size: 128, rate: 50, from: strategy, to: [gateway, risk], deadline: 2ms}
  fills:  {size: 96, rate: 100, from: gateway, to: [strategy, risk], deadline: 2ms}

nodes:
  strategy: {copies: 8}
  logger:   {work: 1ms}
