#ifndef TENON_KERNELS_STEP_PACKER_H_
#define TENON_KERNELS_STEP_PACKER_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "common/ir.h"
#include "common/step_buffers.h"
#include "kernels/kernels.pb.h"
#include "kernels/ops.h"

namespace tenon::kernels {

StepRegion StepRegionFor(const ir::StepLimits& limits);

// Checks Step messages and writes them as StepPackets. It remembers what each
// slot was given, so that no accepted step can make a kernel read or write out
// of bounds.
class StepPacker {
 public:
  struct Packed {
    StepShape shape;
    int64_t bytes;
  };

  explicit StepPacker(const ir::StepLimits& limits);

  // Writes to `packet`, which has room for StepRegion::max_packet_bytes(). A
  // decode-only step is padded up to `padded_rows` as far as the limits allow.
  // After an InvalidArgument error the packer must be replaced.
  absl::StatusOr<Packed> Pack(const v1::Step& step, int32_t padded_rows,
                              StepPacket* packet);

 private:
  struct Slot {
    SamplingParams sampling;
    int32_t num_pages = 0;
    // The number of the last step that had a chunk for it.
    int64_t last_step = 0;
  };

  absl::Status CheckSlot(int32_t slot) const;
  absl::Status StartSequence(const v1::Step::Start& start);
  absl::Status AddPage(int32_t slot, int32_t page);
  absl::Status AddChunk(const v1::Step& step, int index, StepShape& shape);
  void Pad(int32_t rows, StepShape& shape);

  ir::StepLimits limits_;
  int32_t pages_per_slot_;
  std::vector<Slot> slots_;
  int64_t step_number_ = 0;
  // The step being packed.
  std::vector<SequenceChunk> chunks_;
  std::vector<PageUpdate> page_updates_;
};

}  // namespace tenon::kernels

#endif  // TENON_KERNELS_STEP_PACKER_H_
