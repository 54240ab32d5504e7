//! Floats of eight bits or fewer, which tensors only store and convert.

use crate::compute::elementwise::Function;
use crate::tensor::DType;

/// What a format spends its extreme codes on.
#[derive(Clone, Copy, PartialEq)]
enum Extremes {
    /// The highest exponent holds infinity and NaNs.
    Ieee,
    /// The highest code is NaN.
    HighestIsNan,
    NegativeZeroIsNan,
    AllFinite,
}

#[derive(Clone, Copy)]
pub struct Minifloat {
    pub mantissa_bits: u32,
    sign: u8,
    bias: i32,
    extremes: Extremes,
}

impl Minifloat {
    pub fn of(dtype: DType) -> Option<Self> {
        let (mantissa_bits, sign, bias, extremes) = match dtype {
            DType::F8_E5M2 => (2, 0x80, 15, Extremes::Ieee),
            DType::F8_E4M3FN => (3, 0x80, 7, Extremes::HighestIsNan),
            DType::F8_E4M3FNUZ => (3, 0x80, 8, Extremes::NegativeZeroIsNan),
            DType::F8_E4M3B11FNUZ => (3, 0x80, 11, Extremes::NegativeZeroIsNan),
            DType::F8_E5M2FNUZ => (2, 0x80, 16, Extremes::NegativeZeroIsNan),
            DType::F4_E2M1FN => (1, 0x08, 1, Extremes::AllFinite),
            _ => return None,
        };
        Some(Self { mantissa_bits, sign, bias, extremes })
    }

    /// The code of the largest finite value, the code for anything larger, and the code for NaN.
    fn limits(self) -> [u8; 3] {
        let highest = self.sign - 1;
        match self.extremes {
            Extremes::Ieee => [highest - 4, highest - 3, highest - 1],
            Extremes::HighestIsNan => [highest - 1, highest, highest],
            Extremes::NegativeZeroIsNan => [highest, self.sign, self.sign],
            Extremes::AllFinite => [highest, highest, self.sign],
        }
    }

    fn decode(self, code: u8) -> f32 {
        let ([largest, overflow, _], size) = (self.limits(), code & (self.sign - 1));
        // Denormals have the spacing of the first exponent.
        let exponent = (size >> self.mantissa_bits).max(1);
        let steps = size - ((exponent - 1) << self.mantissa_bits);
        let value = match self.extremes {
            Extremes::Ieee if size == overflow => f32::INFINITY,
            Extremes::NegativeZeroIsNan if code == self.sign => f32::NAN,
            _ if size > largest => f32::NAN,
            _ => libm::ldexpf(steps.into(), i32::from(exponent) - self.bias - self.mantissa_bits as i32),
        };
        if code & self.sign == 0 { value } else { -value }
    }

    fn encode(self, value: f32) -> u8 {
        let [largest, overflow, nan] = self.limits();
        let exponent = ((value.abs().to_bits() >> 23) as i32 - 127 + self.bias).max(1);
        let steps = libm::ldexpf(value.abs(), self.bias + self.mantissa_bits as i32 - exponent).round_ties_even();
        let code = ((exponent - 1) << self.mantissa_bits) as f32 + steps;
        let size = if value.is_nan() {
            nan
        } else if code > f32::from(largest) {
            overflow
        } else {
            code as u8
        };
        let has_sign = value.is_sign_negative() && (size != 0 || self.extremes != Extremes::NegativeZeroIsNan);
        if has_sign { size | self.sign } else { size }
    }

    /// From codes to `f32`.
    pub fn decoder(self) -> Function {
        let table: [f32; 256] = std::array::from_fn(|code| self.decode(code as u8));
        Function::on_block(move |codes: &[u8], out: &mut [f32]| {
            out.iter_mut().zip(codes).for_each(|(out, &code)| *out = table[usize::from(code)]);
        })
    }

    /// From `f32` to the nearest codes, as `u8`.
    pub fn encoder(self) -> Function {
        let encode = move |values: &[f32], out: &mut [u8]| {
            out.iter_mut().zip(values).for_each(|(out, &value)| *out = self.encode(value));
        };
        Function::on_block(encode).costing(30)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_survives_a_round_trip() {
        for format in (0..64).filter_map(|number| Minifloat::of(DType(number))) {
            for code in (0..=format.sign | (format.sign - 1)).filter(|&code| !format.decode(code).is_nan()) {
                assert_eq!(format.encode(format.decode(code)), code);
            }
        }
    }
}
