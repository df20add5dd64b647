#include <gmock/gmock.h>

#include "replay/accounts.h"

namespace vramtrace {
namespace {

// As PyTorch's async back end makes its calls.
class OutOfMemoryTest : public testing::Test {
 protected:
  const Account& Call(Change::Kind kind, uint64_t bytes, int16_t status = 0,
                      Role role = Role::kTensor) {
    Block block{.bytes = bytes,
                .device = {DeviceKind::kCuda, 0},
                .api = Api::kCudaRuntime,
                .memory = Memory::kStreamOrdered,
                .role = role};
    const Event event{.status = status};
    if (kind == Change::kFailed) {
      accounts.Fail(block, {event, 0});
    } else {
      kind == Change::kAdded ? accounts.Add(block, {event, 0}) : accounts.Remove(block, {event, 0});
    }
    return accounts.all().at(block.device);
  }

  Accounts accounts;
};

TEST_F(OutOfMemoryTest, ARetryThatSucceedsIsNone) {
  Call(Change::kFailed, 100, 2);
  const Account& account = Call(Change::kAdded, 100);
  EXPECT_EQ(account.out_of_memory, 0);
  EXPECT_FALSE(account.last_out_of_memory);
}

TEST_F(OutOfMemoryTest, ARetryThatFailsIsOneAndALaterSuccessDoesNotUndoIt) {
  Call(Change::kFailed, 100, 2);
  Call(Change::kFailed, 100, 2);
  EXPECT_EQ(Call(Change::kAdded, 100).out_of_memory, 1);
}

TEST_F(OutOfMemoryTest, ASmallerRequestIsNoRetry) {
  Call(Change::kFailed, 100, 2);
  EXPECT_EQ(Call(Change::kAdded, 50).out_of_memory, 1);
}

TEST_F(OutOfMemoryTest, AProgramsOwnRetryDoesNotHideIt) {
  Call(Change::kFailed, 100, 2, Role::kDirect);
  EXPECT_EQ(Call(Change::kAdded, 100, 0, Role::kDirect).out_of_memory, 1);
}

TEST_F(OutOfMemoryTest, AnotherErrorIsNone) {
  const Account& account = Call(Change::kFailed, 100, 1);
  EXPECT_EQ(account.out_of_memory, 0);
  EXPECT_TRUE(account.last_failure);
}

}  // namespace
}  // namespace vramtrace
