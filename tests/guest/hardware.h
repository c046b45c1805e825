// Included before each resctrl file of the guest kernel, to redirect CPUID and MSR reads to
// hardware.c.
#pragma once

#include <asm/msr.h>
#include <asm/processor.h>

void fake_cpuid(unsigned leaf, unsigned index, u32* eax, u32* ebx, u32* ecx, u32* edx);
u64 fake_register(u32 number);

#define cpuid_count fake_cpuid
#undef rdmsrl
#define rdmsrl(number, value) ((value) = fake_register(number))
