// Comes before each file of the guest kernel's resctrl, whose questions then go to hardware.c.
#pragma once

#include <asm/msr.h>
#include <asm/processor.h>

void imagined_cpuid(unsigned leaf, unsigned index, u32* eax, u32* ebx, u32* ecx, u32* edx);
u64 imagined_register(u32 number);

#define cpuid_count imagined_cpuid
#undef rdmsrl
#define rdmsrl(number, value) ((value) = imagined_register(number))
