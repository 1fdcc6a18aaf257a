manifest_version: 1
name: cart
version: "1"
summary: A cart's log, through its own dump tool
extensions: [.cart]
magic: CART
command:
  run: [./cart-dump, "{path}"]
  output: jsonl
  topic: channel
  time: stamp_ns
  time_unit: ns
