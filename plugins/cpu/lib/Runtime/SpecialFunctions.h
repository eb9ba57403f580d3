// Functions of libdevice that the C library lacks.

#ifndef FLAGTREE_CPU_RUNTIME_SPECIALFUNCTIONS_H
#define FLAGTREE_CPU_RUNTIME_SPECIALFUNCTIONS_H

namespace flagtree::cpu::special {

double sinpi(double x);
double cospi(double x);
double erfcx(double x);
double erfinv(double y);
double erfcinv(double y);
double normcdf(double x);
double normcdfinv(double p);
/// The modified Bessel functions of the first kind.
double cyl_bessel_i0(double x);
double cyl_bessel_i1(double x);

} // namespace flagtree::cpu::special

#endif // FLAGTREE_CPU_RUNTIME_SPECIALFUNCTIONS_H
