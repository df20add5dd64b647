// A receipt tells the launcher that the program has already had a signal from someone else, so the
// launcher need not forward its own copy.
//
// The shim in the launcher's child sends it with sigqueue, with the number of the received signal
// in the value. The launcher recognises a receipt by that value, whichever signal carries it.
#pragma once

namespace vramtrace::protocol {

inline constexpr int kReceiptTag = 0x76727400;

constexpr int ReceiptFor(int number) { return kReceiptTag | number; }

// The signal that a receipt reports, or 0 if the value is not a receipt.
constexpr int SignalOfReceipt(int value) {
  return (value & ~0xff) == kReceiptTag ? value & 0xff : 0;
}

}  // namespace vramtrace::protocol
