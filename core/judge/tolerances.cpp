#include "judge/tolerances.hpp"

namespace cudaprobe {

double worsening(double reference, double value, Better better) {
  return (better == Better::higher ? reference - value : value - reference) / reference;
}

bool is_beyond(double share, double bound) { return share > bound + 1e-9; }

}  // namespace cudaprobe
