// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Calls NVTX through NVIDIA's headers. */
#include <nvtx3/nvToolsExt.h>

int main(void)
{
	nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
	nvtxEventAttributes_t event = {
		.version = NVTX_VERSION,
		.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
		.payloadType = NVTX_PAYLOAD_TYPE_INT32,
		.payload.iValue = -7,
		.messageType = NVTX_MESSAGE_TYPE_REGISTERED,
		.message.registered = nvtxDomainRegisterStringA(domain, "iterate"),
	};

	if (nvtxRangePushA("step") != 0 || nvtxRangePushW(L"é語😀") != 1 || nvtxRangePop() != 1)
		return 1;
	nvtxDomainRangePushEx(domain, &event);
	nvtxMarkA("halfway");
	nvtxDomainRangePop(domain);
	nvtxRangeEnd(nvtxRangeStartA("download"));
	nvtxNameOsThreadA(1, "ignored");
	nvtxDomainDestroy(domain);
	return nvtxRangePop();
}
