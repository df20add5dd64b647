// How the launcher learns that the program has had a signal from someone else, and needs no copy.
//
// The shim in the launcher's child queues a receipt to it, with the signal's number in its value.
// A receipt is known by that value, whichever signal carries it.
#pragma once

namespace vramtrace::protocol {

inline constexpr int kReceiptTag = 0x76727400;

constexpr int ReceiptFor(int number) { return kReceiptTag | number; }

// 0 if the value is no receipt.
constexpr int SignalOfReceipt(int value) {
  return (value & ~0xff) == kReceiptTag ? value & 0xff : 0;
}

}  // namespace vramtrace::protocol
