// Prints a cart's log as JSON Lines. After "CART", each record is a Head and a payload.
#include <cinttypes>
#include <cstdio>
#include <cstring>

struct Head { uint64_t stamp_ns; uint32_t kind, bytes; };
struct Wheels { float left, right; };
struct Battery { float volts; uint32_t percent; };

int fail(const char* cause) { std::fprintf(stderr, "%s\n", cause); return 1; }

int main(int argc, char** argv) {
  std::FILE* log = argc == 2 ? std::fopen(argv[1], "rb") : nullptr;
  char magic[4];
  if (!log || !std::fread(magic, 4, 1, log) || std::memcmp(magic, "CART", 4)) return fail("this is not a cart's log");
  union { Wheels wheels; Battery battery; char bytes[256]; } body;
  Head head;
  while (size_t got = std::fread(&head, 1, sizeof head, log)) {
    if (got < sizeof head) return fail("the log is cut short");
    if (head.bytes > sizeof body) return fail("a record is too long");
    if (std::fread(&body, 1, head.bytes, log) < head.bytes) return fail("the log is cut short");
    if (head.kind == 1 && head.bytes == sizeof(Wheels)) {
      std::printf("{\"channel\":\"/wheels\",\"stamp_ns\":%" PRIu64 ",\"left\":%#.9g,\"right\":%#.9g}\n",
                  head.stamp_ns, body.wheels.left, body.wheels.right);
    } else if (head.kind == 2 && head.bytes == sizeof(Battery)) {
      std::printf("{\"channel\":\"/battery\",\"stamp_ns\":%" PRIu64 ",\"volts\":%#.9g,\"percent\":%" PRIu32 "}\n",
                  head.stamp_ns, body.battery.volts, body.battery.percent);
    }
  }
  return std::ferror(log) ? fail("the log cannot be read") : 0;
}
