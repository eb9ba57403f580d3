// Setting each unit's Repeat registers.

#include "Thread.h"

using namespace rpu_model;

static void setSizes(Unit unit, short inner, short outer) {
  Thread::current->repeats[unit].sizes = {inner, outer};
}

static void setSteps(Unit unit, int dimension, Repeat::Steps steps) {
  Thread::current->repeats[unit].steps[dimension] = steps;
}

void rpu::vldSetTsize32B(short inner, short outer) {
  setSizes(Vld, inner, outer);
}
void rpu::vldSetTstep32B_0(short vectors, int memory, __AGran granularity) {
  setSteps(Vld, 0, {{vectors, memory}, granularity});
}
void rpu::vldSetTstep32B_1(short vectors, int memory) {
  setSteps(Vld, 1, {{vectors, memory}});
}

void rpu::vstSetTsize32B(short inner, short outer) {
  setSizes(Vst, inner, outer);
}
void rpu::vstSetTstep32B_0(short vectors, int memory, __AGran granularity) {
  setSteps(Vst, 0, {{vectors, memory}, granularity});
}
void rpu::vstSetTstep32B_1(short vectors, int memory) {
  setSteps(Vst, 1, {{vectors, memory}});
}

void rpu::valuSetTsize(short inner, short outer) {
  setSizes(Valu, inner, outer);
}
void rpu::valuSetTstep0(short to, short a, short b) {
  setSteps(Valu, 0, {{to, a, b}});
}
void rpu::valuSetTstep1(short to, short a, short b) {
  setSteps(Valu, 1, {{to, a, b}});
}

void rpu::vsfuSetTsize32B(short inner, short outer) {
  setSizes(Vsfu, inner, outer);
}
void rpu::vsfuSetTstep32B_0(short to, short from, short selector) {
  setSteps(Vsfu, 0, {{to, from, selector}});
}
void rpu::vsfuSetTstep32B_1(short to, short from, short selector) {
  setSteps(Vsfu, 1, {{to, from, selector}});
}

void rpu::vmatSetTsize(short inner, short outer) {
  setSizes(Vmat, inner, outer);
}
void rpu::vmatSetTstep0(short to, short a, short b) {
  setSteps(Vmat, 0, {{to, a, b}});
}
void rpu::vmatSetTstep1(short to, short a, short b) {
  setSteps(Vmat, 1, {{to, a, b}});
}
