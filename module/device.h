/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STACKWELL_DEVICE_H
#define STACKWELL_DEVICE_H

int sw_device_module_init(void);
void sw_device_module_exit(void);

#endif
